#include "context.h"

#include <stdlib.h>

#include "backend/plugin_file.h"

enum { CONTEXT_OPTIONS_SIZE_V1 = 56 };

/* Every context of the process, for the handlers of fork and exit. */
static pthread_mutex_t alive_lock = PTHREAD_MUTEX_INITIALIZER;
static tn_context *alive;

static void before_fork(void) {
    plugin_opening_pause();
    pthread_mutex_lock(&alive_lock);
    for (tn_context *context = alive; context; context = context->next_alive) {
        runtime_lock(&context->runtime);
        pthread_mutex_lock(&context->cache.lock);
    }
}

static void unlock_contexts(void) {
    for (tn_context *context = alive; context; context = context->next_alive) {
        pthread_mutex_unlock(&context->cache.lock);
        runtime_unlock(&context->runtime);
    }
    pthread_mutex_unlock(&alive_lock);
}

static void after_fork_in_parent(void) {
    unlock_contexts();
    plugin_opening_resume(false);
}

static void after_fork_in_child(void) {
    threads_note_fork();
    for (tn_context *context = alive; context; context = context->next_alive)
        runtime_recover(&context->runtime);
    unlock_contexts();
    plugin_opening_resume(true);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* Many programs never destroy their context. */
__attribute__((destructor)) static void write_counts_at_exit(void) {
    pthread_mutex_lock(&alive_lock);
    for (tn_context *context = alive; context; context = context->next_alive)
        recorder_flush(&context->runtime.recorder);
    pthread_mutex_unlock(&alive_lock);
}

static void add_to_alive(tn_context *context) {
    pthread_mutex_lock(&alive_lock);
    context->next_alive = alive;
    alive = context;
    pthread_mutex_unlock(&alive_lock);
}

static void remove_from_alive(tn_context *context) {
    pthread_mutex_lock(&alive_lock);
    tn_context **link = &alive;
    while (*link != context)
        link = &(*link)->next_alive;
    *link = context->next_alive;
    pthread_mutex_unlock(&alive_lock);
}

tn_status tn_context_create(const tn_context_options *options, tn_context **context) {
    TRY(not_null(context));
    *context = NULL;
    tn_context_options ours = {0};
    if (options)
        TRY(read_struct(&ours, sizeof ours, options, CONTEXT_OPTIONS_SIZE_V1, "tn_context_options"));

    tn_context *created = calloc(1, sizeof *created);
    if (!created)
        return out_of_memory();
    created->runtime.context = created;
    tn_status status = runtime_init(&created->runtime, &ours);
    if (status != TN_OK) {
        free(created);
        return status;
    }

    pthread_mutex_init(&created->cache.lock, NULL);
    atomic_init(&created->references, 1);
    add_to_alive(created);
    *context = created;
    return TN_OK;
}

void tn_context_destroy(tn_context *context) {
    if (!context || atomic_fetch_sub(&context->references, 1) != 1)
        return;

    remove_from_alive(context);
    cache_clear(&context->cache);
    runtime_destroy(&context->runtime);
    free(context);
}

int32_t tn_context_threads(const tn_context *context) {
    return context ? threads_budget(&context->runtime.threads) : 0;
}

tn_dtype tn_default_dtype(const tn_context *context) {
    return context ? atomic_load(&context->runtime.default_dtype) : 0;
}

tn_status tn_set_default_dtype(tn_context *context, tn_dtype dtype) {
    TRY(not_null(context));

    const tn_dtype *allowed = TN_DTYPES(TN_FLOATS, TN_COMPLEXES);
    if (!dtype_in(dtype, allowed))
        return invalid("the default dtype cannot be %s; it must be one of %s", dtype_text(dtype),
                       dtypes_text(allowed).chars);
    atomic_store(&context->runtime.default_dtype, dtype);
    return TN_OK;
}

tn_status tn_generator_get(tn_context *context, uint64_t *seed, uint64_t *offset) {
    TRY(not_null(context));
    TRY(not_null(seed));
    TRY(not_null(offset));
    generator_take(&context->runtime.random, 0, seed, offset);
    return TN_OK;
}

tn_status tn_generator_set(tn_context *context, uint64_t seed, uint64_t offset) {
    TRY(not_null(context));
    generator_set(&context->runtime.random, seed, offset);
    return TN_OK;
}
