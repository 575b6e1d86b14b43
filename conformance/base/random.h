/* Random numbers for cases. The same state always gives the same numbers. */
#ifndef CONFORMANCE_BASE_RANDOM_H
#define CONFORMANCE_BASE_RANDOM_H

#include <stdint.h>

typedef struct random_source {
    uint64_t state;
} random_source;

uint64_t random_bits(random_source *random);

/* Uniform in [low, high). */
double random_between(random_source *random, double low, double high);

/* From `low` to `high`, both included. */
int64_t random_integer(random_source *random, int64_t low, int64_t high);

#endif
