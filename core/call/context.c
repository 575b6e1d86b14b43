#include "context.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/plugin_file.h"
#include "backend/workspace.h"
#include "base/tensor.h"

enum { CONTEXT_OPTIONS_SIZE_V1 = 56 };

static pthread_mutex_t alive_lock = PTHREAD_MUTEX_INITIALIZER;
static tn_context *alive;

/* A fork holds these locks, so that the child inherits nothing that a lost thread had half changed. */
static void before_fork(void) {
    plugin_opening_pause();
    pthread_mutex_lock(&alive_lock);
    for (tn_context *context = alive; context; context = context->next_alive)
        pthread_mutex_lock(&context->lock);
}

static void unlock_contexts(void) {
    for (tn_context *context = alive; context; context = context->next_alive)
        pthread_mutex_unlock(&context->lock);
    pthread_mutex_unlock(&alive_lock);
}

static void after_fork_in_parent(void) {
    unlock_contexts();
    plugin_opening_resume(false);
}

static tn_status seed_from_system(tn_context *context) {
    if (getentropy(&context->seed, sizeof context->seed) != 0)
        return fail(TN_FAILED, "cannot seed the generator: getentropy: %s", strerror(errno));
    return TN_OK;
}

static void after_fork_in_child(void) {
    threads_note_fork();
    for (tn_context *context = alive; context; context = context->next_alive) {
        /* Otherwise every child would draw the same numbers. The call has worked once in this process. */
        if (!context->seeded_by_user)
            seed_from_system(context);
        for (uint32_t i = 0; i < context->config.backend_count; i++)
            gate_recover(&context->backends[i].gate);
    }
    unlock_contexts();
    plugin_opening_resume(true);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static tn_status fill(tn_context *context, const tn_context_options *options) {
    TRY(logger_init(&context->log, options));
    TRY(config_load(&context->config, options, &context->log));
    TRY(seed_from_system(context));
    TRY(threads_init(&context->threads, context->config.threads, options));

    for (uint32_t i = 0; i < context->config.backend_count; i++)
        backend_init(&context->backends[i], context, &context->config.backends[i]);
    atomic_init(&context->default_dtype, TN_F32);
    atomic_init(&context->references, 1);
    pthread_mutex_init(&context->lock, NULL);
    return TN_OK;
}

tn_status tn_context_create(const tn_context_options *options, tn_context **context) {
    if (!context)
        return null_argument("context");
    *context = NULL;
    tn_context_options ours = {0};
    if (options)
        TRY(read_struct(&ours, sizeof ours, options, CONTEXT_OPTIONS_SIZE_V1, "tn_context_options"));
    tn_context *made = calloc(1, sizeof *made);
    if (!made)
        return out_of_memory();
    tn_status status = fill(made, &ours);
    if (status != TN_OK) {
        arena_free(&made->config.memory);
        free(made);
        return status;
    }
    pthread_mutex_lock(&alive_lock);
    made->next_alive = alive;
    alive = made;
    pthread_mutex_unlock(&alive_lock);
    *context = made;
    return TN_OK;
}

void tn_context_destroy(tn_context *context) {
    if (!context || atomic_fetch_sub(&context->references, 1) != 1)
        return;
    pthread_mutex_lock(&alive_lock);
    tn_context **link = &alive;
    while (*link != context)
        link = &(*link)->next_alive;
    *link = context->next_alive;
    pthread_mutex_unlock(&alive_lock);

    cache_clear(&context->cache);
    workspace_free_all(context);
    for (uint32_t i = context->config.backend_count; i-- > 0;)
        backend_destroy(&context->backends[i]);
    threads_destroy(&context->threads);
    pthread_mutex_destroy(&context->lock);
    arena_free(&context->config.memory);

    free(context);
}

int32_t tn_context_threads(const tn_context *context) {
    return context ? threads_budget(&context->threads) : 0;
}

tn_dtype tn_default_dtype(const tn_context *context) {
    return context ? atomic_load(&context->default_dtype) : 0;
}

tn_status tn_set_default_dtype(tn_context *context, tn_dtype dtype) {
    const tn_dtype *allowed = TN_DTYPES(TN_FLOATS, TN_COMPLEXES);
    if (!context)
        return null_argument("context");
    if (!dtype_in(dtype, allowed))
        return invalid("the default dtype cannot be %s; it must be one of %s",
                       tn_dtype_name(dtype) ? tn_dtype_name(dtype) : "an unknown dtype",
                       dtypes_text(allowed).chars);
    atomic_store(&context->default_dtype, dtype);
    return TN_OK;
}

void generator_take(tn_context *context, uint64_t blocks, uint64_t *seed, uint64_t *offset) {
    pthread_mutex_lock(&context->lock);
    *seed = context->seed;
    *offset = context->offset;
    context->offset += blocks;
    pthread_mutex_unlock(&context->lock);
}

tn_status tn_generator_get(tn_context *context, uint64_t *seed, uint64_t *offset) {
    if (!context || !seed || !offset)
        return null_argument(context ? "seed or offset" : "context");
    generator_take(context, 0, seed, offset);
    return TN_OK;
}

tn_status tn_generator_set(tn_context *context, uint64_t seed, uint64_t offset) {
    if (!context)
        return null_argument("context");
    pthread_mutex_lock(&context->lock);
    context->seed = seed;
    context->offset = offset;
    context->seeded_by_user = true;
    pthread_mutex_unlock(&context->lock);
    return TN_OK;
}
