/* Hashes for in-memory tables. No hash is ever stored in a file. */
#ifndef CORE_HASH_H
#define CORE_HASH_H

#include <stdint.h>

/* Multiplies by 2^64 / the golden ratio, so the result's high bits are the best mixed. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word) {
    return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15U;
}

static inline uint64_t hash_string(const char *string) {
    uint64_t hash = 0;
    while (*string)
        hash = hash_add(hash, (unsigned char)*string++);
    return hash;
}

#endif
