/* Hashes for in-memory tables. They are never stored. */
#ifndef CORE_HASH_H
#define CORE_HASH_H

#include <stdint.h>

/* The high bits of the result are the well-mixed ones. */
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
