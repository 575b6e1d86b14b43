/* Which keys a query of attention may see, before any mask. */
#ifndef TENON_KERNEL_ATTENTION_H
#define TENON_KERNEL_ATTENTION_H

#include <tenon/kernel/window.h>

/* Where the queries of one batch item stand among its keys. */
typedef struct tn_key_limits {
    int64_t keys;        /* Those in use, with the past. */
    int64_t first_query; /* Its position among the keys, which may be negative. */
    int64_t left, right; /* How many keys before and after its own position a query sees, or -1 for all. */
} tn_key_limits;

/* For a kernel of version 3. `length` is the item's nonpad_kv_seqlen, or -1 if the call has none. */
TN_INLINE tn_key_limits tn_key_limits_of(const tn_call *call, int64_t length) {
    enum { Q = 0, K = 1, PAST_KEY = 4, SEQUENCE = 2 };
    tn_key_limits limits;
    limits.first_query = call->inputs[PAST_KEY] ? call->inputs[PAST_KEY]->shape[SEQUENCE] : 0;
    limits.keys = limits.first_query + call->inputs[K]->shape[SEQUENCE];
    if (length >= 0) {
        limits.keys = length;
        limits.first_query = length - call->inputs[Q]->shape[SEQUENCE];
    }

    limits.left = call->params[TN_ATTENTION_LEFT_WINDOW].i;
    limits.right = call->params[TN_ATTENTION_IS_CAUSAL].i ? 0 : call->params[TN_ATTENTION_RIGHT_WINDOW].i;
    return limits;
}

/* The range lies within the keys in use, and may be empty. */
TN_INLINE tn_range tn_visible_keys(const tn_key_limits *limits, int64_t query) {
    int64_t place = limits->first_query + query;
    tn_range visible = {0, limits->keys};
    if (limits->right >= 0 && limits->right < limits->keys - place)
        visible.end = place + limits->right < 0 ? 0 : place + limits->right + 1;
    if (limits->left >= 0 && limits->left < place)
        visible.first = place - limits->left < visible.end ? place - limits->left : visible.end;
    return visible;
}

#endif
