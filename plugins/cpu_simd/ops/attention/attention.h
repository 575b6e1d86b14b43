/* Flash attention: y = softmax(scale q k' + mask) v, without ever holding all the scores.
 *
 * A row is one query of one head. The rows of all heads that share a key head are cut into chunks.
 *
 *   for each key head and chunk of rows, shared among the threads          flash.c
 *     Q = scale q
 *     for each KEY_BLOCK of keys: pack K and V                             operands.c
 *       for each BAND_ROWS of the chunk
 *         S = Q K'                                                         gemm
 *         max = max(S), P = exp(S - max), sum = sum(P)                     softmax_real.c
 *         acc = P V                                                        gemm
 *         merge (acc, max, sum) into those of the earlier blocks
 *     y = acc / sum
 *
 * Key blocks start at multiples of KEY_BLOCK, each gets its own maximum, and they are merged in order. So a
 * row's result depends neither on the other rows, nor on whether its blocks were shared among threads, as
 * split_keys.c does for decoding. */
#ifndef CPU_SIMD_ATTENTION_H
#define CPU_SIMD_ATTENTION_H

#include <tenon/kernel/attention.h>

#include "../../engine/converted.h"
#include "../../engine/fixed/fixed.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP, KEY_LENGTHS }; /* The inputs. */
enum { BATCH, HEADS, SEQUENCE, HEAD_DIM };                       /* Their axes. */

/* P V is then one K_BLOCK of the gemm, and a band's scores stay in L1. */
enum { KEY_BLOCK = K_BLOCK, BAND_ROWS = 2 * DENSE_MR };

/* A "partial" is one row's result over some keys, before it is normalised: acc[value_dim], max and sum. Like
 * the scores, it is in the working dtype. */
enum { PARTIAL_MAX, PARTIAL_SUM, PARTIAL_STATISTICS };

/* One row's scores for a block of keys. */
typedef struct softmax_row {
    char *scores;
    char *statistics;        /* Gets the partial's max and sum. */
    const char *keep, *mask; /* Either may be NULL. Booleans have been converted to 0 and 1. */
    double fill;             /* Replaces a score where `keep` is false. */
    double softcap;
    int64_t softmax; /* TN_SOFTMAX_... */
    bool mask_is_boolean;
    tn_range visible; /* The other scores of the `band_keys` are hidden. */
    int64_t band_keys;
    bool *is_hidden; /* Optional. Gets whether each key is hidden, by anything. */
} softmax_row;

typedef struct attention_kernels {
    void (*scale_rows)(row_view rows, int64_t count, int64_t width, double scale);

    /* Turns the scores S into P in place. */
    void (*softmax)(const softmax_row *row);

    /* Merges partials over later keys into `earlier`. */
    void (*merge)(row_view earlier, row_view later, int64_t count, int64_t width);

    /* Divides a partial's acc by its sum. Returns whether the values, and not the weights, have made it NaN.
     */
    bool (*normalize)(char *partial, int64_t width, int64_t softmax);
} attention_kernels;

DECLARE_PER_REAL(attention_kernels, attention_kernels);

typedef struct attention_plan {
    const attention_kernels *kernels;
    const gemm_kernel *kernel;
    const gemm_kernel *fixed; /* Stands in for `kernel` in both products, or is NULL. */
    tn_dtype working;
    int64_t size;             /* Of the working dtype. */
    int64_t group;            /* The query heads that share a key head. */
    int64_t queries;          /* In each head. */
    int64_t past, total_keys; /* The total includes the past. */
    int64_t head_dim, value_dim;
    int64_t softmax;
    bool has_keep;
    bool must_hide_values;      /* A NaN or an infinity at a hidden key must not reach the result. */
    int64_t chunk_rows, chunks; /* For each key head. */
    gemm_method qk_method, pv_method;
    task_split tasks;
    task_memory memory;
    bool splits_keys;
    int64_t split_offset; /* In the workspace: the partials of every block of keys. */
    struct {
        int64_t queries, partials, band_partials, scores, keep, mask;
        int64_t staged_keys, staged_values; /* As rows in the working dtype. */
        int64_t packed_keys, packed_values;
        int64_t fixed_keys, fixed_values, fixed_rows;
    } offsets;
} attention_plan;

/* The padding keeps the rows of a band in different cache sets. */
static inline int64_t score_row_stride(const attention_plan *plan) {
    return KEY_BLOCK * plan->size + CACHE_LINE;
}

static inline int64_t partial_stride(const attention_plan *plan) {
    return round_up((plan->value_dim + PARTIAL_STATISTICS) * plan->size, CACHE_LINE);
}

/* In units of the work that repays waking a thread. */
static inline double attention_work(const attention_plan *plan, int64_t kv_heads, int64_t keys) {
    enum { READ_KV_ROWS = 4 }; /* Reading K and V costs as much as so many further rows. */
    double vectors = (double)((plan->head_dim + plan->value_dim + 1) * plan->size) / VECTOR_BYTES;
    return (double)kv_heads * (double)(plan->group * plan->queries + READ_KV_ROWS) * (double)keys * vectors /
           MIN_TASK_WORK;
}

/* The two ways to run a call. */
#define attend_by_chunks PER_ISA(attend_by_chunks)
void attend_by_chunks(const tn_call *call);
#define attend_by_key_blocks PER_ISA(attend_by_key_blocks)
void attend_by_key_blocks(const tn_call *call);

#endif
