#include "runtime.h"

#include "ops/catalog.h"

static tn_status fill(runtime *self, const tn_context_options *options) {
    TRY(logger_init(&self->log, options));
    TRY(config_load(&self->config, options, &self->log));
    catalog_check_rules(&self->config, &self->log);

    TRY(generator_init(&self->random));
    TRY(recorder_init(&self->recorder, self->config.record));
    TRY(threads_init(&self->threads, self->config.threads, options));
    registry_init(&self->registry, (backend_services){.log = &self->log,
                                                      .config = &self->config,
                                                      .threads = &self->threads,
                                                      .on_load = catalog_admit_backend});

    pthread_mutex_init(&self->workspaces.lock, NULL);
    gate_init(&self->constants);
    atomic_init(&self->default_dtype, TN_F32);
    return TN_OK;
}

tn_status runtime_init(runtime *self, const tn_context_options *options) {
    tn_status status = fill(self, options);
    if (status == TN_OK)
        return TN_OK;
    recorder_destroy(&self->recorder);
    arena_free(&self->config.memory);
    return status;
}

void runtime_destroy(runtime *self) {
    recorder_destroy(&self->recorder);
    pointer_set_free(&self->warned);
    workspace_free_all(&self->workspaces);
    gate_destroy(&self->constants);
    slab_release(self->form_slab);
    registry_destroy(&self->registry);
    threads_destroy(&self->threads);
    arena_free(&self->config.memory);
}

void runtime_lock(runtime *self) {
    pthread_mutex_lock(&self->recorder.lock);
    pthread_mutex_lock(&self->random.lock);
    pthread_mutex_lock(&self->workspaces.lock);
}

void runtime_unlock(runtime *self) {
    pthread_mutex_unlock(&self->workspaces.lock);
    pthread_mutex_unlock(&self->random.lock);
    pthread_mutex_unlock(&self->recorder.lock);
}

void runtime_recover(runtime *self) {
    recorder_forget_counts(&self->recorder);
    generator_reseed_unless_set(&self->random);
    gate_recover(&self->constants);
    for (uint32_t i = 0; i < self->registry.count; i++)
        gate_recover(&self->registry.backends[i].gate);
}
