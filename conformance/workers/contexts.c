#include "contexts.h"

#include <stdlib.h>
#include <strings.h>

const char *const isa_names[ISA_COUNT] = {"baseline", "avx2", "avx512"};

int isa_ceiling_count(void) {
    const char *ceiling = getenv("TENON_ISA");
    for (int isa = 0; ceiling && isa < ISA_COUNT; isa++)
        if (strcasecmp(ceiling, isa_names[isa]) == 0)
            return isa + 1;
    return ISA_COUNT;
}

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user;
    (void)level;
    (void)message;
}

tn_context *new_context(const context_set *all, int isa, int scheduler_index) {
    tn_context_options options = {.size = sizeof options,
                                  .threads = schedulers[scheduler_index].threads,
                                  .isa = isa_names[isa],
                                  .settings = all->settings,
                                  .precision = all->precision,
                                  .log = ignore_log,
                                  .parallel_for = schedulers[scheduler_index].parallel_for};
    tn_context *context;
    tn_context_create(&options, &context);
    return context;
}

tn_context *context_for(context_set *all, int isa, int scheduler_index) {
    if (!all->contexts[isa][scheduler_index])
        all->contexts[isa][scheduler_index] = new_context(all, isa, scheduler_index);
    return all->contexts[isa][scheduler_index];
}

tn_context *main_context(context_set *all) {
    return context_for(all, all->isa_count - 1, ONE_THREAD);
}

/* A device that cannot make streams has only its default stream, which is NULL. */
backend_ref on_device(context_set *all, const char *backend, tn_device device) {
    backend_ref subject = {.context = main_context(all), .backend = backend, .device = device};
    void **streams = all->streams[device.index > 0];
    for (int i = 0; i < 2; i++) {
        if (!streams[i])
            tn_stream_create(subject.context, device, &streams[i]);
        subject.streams[i] = streams[i];
    }
    return subject;
}
