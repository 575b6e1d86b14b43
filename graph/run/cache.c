#include "cache.h"

#include <string.h>

static size_t append(char *key, size_t start, const void *bytes, size_t size) {
    if (key && size > 0)
        memcpy(key + start, bytes, size);
    return start + size;
}

/* Returns the key's size. With a NULL key, only measures. */
static size_t write_key(char *key, const partition *source, const argument *arguments) {
    size_t size = 0;
    for (int32_t i = 0; i < source->input_count; i++) {
        const shape *given = &arguments[i].shape;
        size = append(key, size, &given->rank, sizeof given->rank);
        size = append(key, size, given->axes, (size_t)given->rank * sizeof *given->axes);
        if (source->inputs[i].decides_shape)
            size = append(key, size, arguments[i].data, dense_bytes(source->inputs[i].dtype, given));
    }
    return size;
}

/* Overwrites the entry at `old_position`, and adds a reference to the entry's program. */
static void move_to_front(program_cache *cache, cache_entry entry, size_t old_position) {
    memmove(cache->entries + 1, cache->entries, old_position * sizeof(cache_entry));
    cache->entries[0] = entry;
    atomic_fetch_add(&entry.cached->references, 1);
}

static program *find(program_cache *cache, cache_key key) {
    program *found = NULL;
    pthread_mutex_lock(cache->lock);
    for (size_t position = 0; !found && position < CACHED_PROGRAMS && cache->entries[position].cached;
         position++) {
        cache_entry entry = cache->entries[position];
        if (entry.key.size == key.size && memcmp(entry.key.bytes, key.bytes, key.size) == 0) {
            move_to_front(cache, entry, position);
            found = entry.cached;
        }
    }
    pthread_mutex_unlock(cache->lock);
    return found;
}

static void add(program_cache *cache, cache_key key, program *added) {
    key.bytes = copy_into(&added->memory, key.bytes, key.size);
    pthread_mutex_lock(cache->lock);
    program *oldest = cache->entries[CACHED_PROGRAMS - 1].cached;
    move_to_front(cache, (cache_entry){key, added}, CACHED_PROGRAMS - 1);
    pthread_mutex_unlock(cache->lock);

    /* Outside the lock, since destroying plans may be slow. */
    program_release(oldest);
}

void cache_get(program_cache *cache, session *owner, const partition *source, const argument *arguments,
               arena *scratch, program **found) {
    char *bytes = allocate_in(scratch, write_key(NULL, source, arguments));
    cache_key key = {bytes, write_key(bytes, source, arguments)};

    *found = find(cache, key);
    if (*found)
        return;

    *found = program_create(owner, source, arguments);
    add(cache, key, *found);
}

void cache_clear(program_cache *cache) {
    for (size_t position = 0; position < CACHED_PROGRAMS; position++)
        program_release(cache->entries[position].cached);
    memset(cache->entries, 0, sizeof cache->entries);
}
