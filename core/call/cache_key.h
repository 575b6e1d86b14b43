/* The key of the plan cache: everything that decides a plan, as 64-bit words. The key is built from the call
 * as the caller gave it, before validation. */
#ifndef CORE_CALL_CACHE_KEY_H
#define CORE_CALL_CACHE_KEY_H

#include "ops/op.h"

enum {
    KEY_TENSOR_WORDS = 4 + 2 * TN_MAX_RANK,
    KEY_VALUE_WORDS = 1 + TN_MAX_LIST,
    KEY_WORDS = 2 + TN_MAX_INPUTS * (KEY_TENSOR_WORDS + TN_MAX_LIST) + TN_MAX_OUTPUTS * KEY_TENSOR_WORDS +
                (TN_MAX_ATTRS + 1) * KEY_VALUE_WORDS
};

typedef struct cache_key {
    uint64_t hash;
    size_t length;
    uint64_t words[KEY_WORDS];
} cache_key;

/* False for a call too odd to describe, which then takes the uncached path to its result or its error. */
bool cache_key_build(cache_key *key, const op_call *call, tn_dtype default_dtype, const char *backends);

#endif
