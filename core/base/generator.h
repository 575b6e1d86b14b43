/* The generator that serves calls without a seed. Safe from any thread. */
#ifndef CORE_BASE_GENERATOR_H
#define CORE_BASE_GENERATOR_H

#include <pthread.h>

#include "error.h"

typedef struct generator {
    pthread_mutex_t lock;
    uint64_t seed, offset;
    bool seeded_by_user;
} generator;

/* Takes the seed from the system's entropy. */
tn_status generator_init(generator *random);

/* Gives the state, and advances the offset by `blocks`. */
void generator_take(generator *random, uint64_t blocks, uint64_t *seed, uint64_t *offset);

void generator_set(generator *random, uint64_t seed, uint64_t offset);

/* For a forked child, with the lock held. Without a new seed, every child would draw the same numbers. */
void generator_reseed_unless_set(generator *random);

#endif
