#include "cache.h"

#include <string.h>

/* Overwrites the pointer at `position` of an array, and puts `recent` first. */
#define MOVE_TO_FRONT(array, position, recent)                                                               \
    (memmove((array) + 1, array, (size_t)(position) * sizeof(void *)), (array)[0] = (recent))

static bool starts_alike(const run_key *a, const run_key *b, int32_t count) {
    return a->input_hash == b->input_hash && a->input_words == b->input_words && a->count >= count &&
           memcmp(a->words, b->words, (size_t)count * sizeof *a->words) == 0;
}

program *cached_program(graph_cache *cache, const run_key *key) {
    program *found = NULL;
    pthread_mutex_lock(&cache->owner->brief_lock);
    for (int32_t position = 0; !found && position < CACHED_PROGRAMS && cache->programs[position]; position++)
        if (starts_alike(&cache->programs[position]->key, key, key->count)) {
            found = cache->programs[position];
            atomic_fetch_add(&found->references, 1);
            MOVE_TO_FRONT(cache->programs, position, found);
        }
    pthread_mutex_unlock(&cache->owner->brief_lock);
    return found;
}

bool cached_output_shapes(graph_cache *cache, const run_key *key, tn_output_shape *shapes) {
    const program *found = NULL;
    pthread_mutex_lock(&cache->owner->brief_lock);
    for (int32_t position = 0; !found && position < CACHED_PROGRAMS && cache->programs[position]; position++)
        if (starts_alike(&cache->programs[position]->key, key, key->input_words))
            found = cache->programs[position];
    if (found)
        describe_outputs(found->compiled, cache->source->output_count, found->values, shapes);
    pthread_mutex_unlock(&cache->owner->brief_lock);
    return found != NULL;
}

static program *bind_any_variant(graph_cache *cache, const run_key *key, prober *asker) {
    for (int32_t position = 0; position < CACHED_VARIANTS && cache->variants[position]; position++) {
        variant *compiled = cache->variants[position];
        program *bound = program_bind(cache->owner, compiled, key, asker);
        if (bound) {
            MOVE_TO_FRONT(cache->variants, position, compiled);
            return bound;
        }
    }
    return NULL;
}

/* Long values that decide a shape are folded for each set of sizes, so their variants must not pile up. */
static void count_folded_bytes(graph_cache *cache, const variant *compiled) {
    int64_t bytes = 0;
    for (const block *each = compiled->folded; each < compiled->folded + compiled->folded_count; each++)
        bytes += each->weight ? 0 : each->bytes.traced;
    if (cache->folded_bytes + bytes > CACHED_FOLDED_BYTES)
        cache_clear(cache);
    cache->folded_bytes += bytes;
}

static program *compile_and_bind(graph_cache *cache, const run_key *key, prober *asker) {
    tn_context_log(cache->owner->tenon.context, TN_LOG_INFO, "compiling a graph for new shapes");
    variant *compiled = variant_compile(cache->owner, cache->source, key, asker);
    count_folded_bytes(cache, compiled);
    variant_release(cache->variants[CACHED_VARIANTS - 1]);
    MOVE_TO_FRONT(cache->variants, CACHED_VARIANTS - 1, compiled);

    program *bound = program_bind(cache->owner, compiled, key, asker);
    if (!bound)
        fail(TN_FAILED, "a graph does not pass the guards of its own compile");
    return bound;
}

static void drop_oldest_program(graph_cache *cache) {
    pthread_mutex_lock(&cache->owner->brief_lock);
    program *oldest = cache->programs[CACHED_PROGRAMS - 1];
    cache->programs[CACHED_PROGRAMS - 1] = NULL;
    pthread_mutex_unlock(&cache->owner->brief_lock);
    program_release_locked(oldest);
}

program *add_program(graph_cache *cache, const run_key *key, prober *asker) {
    /* Another thread may have added it while this one waited. */
    program *added = cached_program(cache, key);
    if (added)
        return added;

    /* Binding is bound by cache misses. If the oldest program goes first, the new one gets memory that is
     * warm. */
    drop_oldest_program(cache);
    added = bind_any_variant(cache, key, asker);
    if (!added)
        added = compile_and_bind(cache, key, asker);
    atomic_fetch_add(&added->references, 1);

    pthread_mutex_lock(&cache->owner->brief_lock);
    MOVE_TO_FRONT(cache->programs, CACHED_PROGRAMS - 1, added);
    pthread_mutex_unlock(&cache->owner->brief_lock);
    return added;
}

void find_output_shapes(graph_cache *cache, const run_key *key, arena *scratch, tn_output_shape *shapes) {
    for (int32_t position = 0; position < CACHED_VARIANTS && cache->variants[position]; position++) {
        const variant *compiled = cache->variants[position];
        int64_t *values = NEW(scratch, int64_t, compiled->input_exprs);
        if (shape_env_evaluate(&compiled->env, compiled->input_exprs, key->words, values)) {
            describe_outputs(compiled, cache->source->output_count, values, shapes);
            return;
        }
    }

    variant *traced = variant_trace(cache->owner, cache->source, key);
    describe_outputs(traced, cache->source->output_count, NULL, shapes);
    variant_release(traced);
}

void cache_clear(graph_cache *cache) {
    program *dropped[CACHED_PROGRAMS];
    pthread_mutex_lock(&cache->owner->brief_lock);
    memcpy(dropped, cache->programs, sizeof dropped);
    memset(cache->programs, 0, sizeof cache->programs);
    pthread_mutex_unlock(&cache->owner->brief_lock);

    for (int32_t i = 0; i < CACHED_PROGRAMS; i++)
        program_release_locked(dropped[i]);
    for (int32_t i = 0; i < CACHED_VARIANTS; i++)
        variant_release(cache->variants[i]);
    memset(cache->variants, 0, sizeof cache->variants);
    cache->folded_bytes = 0;
}
