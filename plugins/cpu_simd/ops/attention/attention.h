/* Flash attention: y = softmax(scale q k' + mask) v, without ever holding all the scores.
 *
 * A row is one query of one head. The rows of all heads that share a key head are cut into chunks.
 *
 *   for each key head and chunk of rows, shared among the threads          flash.c
 *     Q = scale q
 *     for each KEY_BLOCK of keys: pack K and V
 *       for each BAND_ROWS of the chunk
 *         S = Q K'                                                         gemm
 *         for each row, the online softmax:                                online_softmax_real.c
 *           new_max = max(row_max, S)
 *           P = exp(S - new_max)
 *           acc and row_sum are multiplied by exp(row_max - new_max)
 *           row_sum += sum(P), and row_max = new_max
 *         acc += P V                                                       gemm
 *     y = acc / row_sum
 *
 * Key blocks start at multiples of KEY_BLOCK, so with finite values a row's result does not depend on the
 * other rows. */
#ifndef CPU_SIMD_ATTENTION_H
#define CPU_SIMD_ATTENTION_H

#include "../../engine/converted.h"
#include "../../engine/gemm/gemm.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP }; /* The inputs. */
enum { BATCH, HEADS, SEQUENCE, HEAD_DIM };          /* Their axes. */

/* P V is then one K_BLOCK of the gemm, and a band's scores stay in L1. */
enum { KEY_BLOCK = K_BLOCK, BAND_ROWS = 2 * DENSE_MR };

/* One row's scores for a block of keys, and its running state. All are in the working dtype. */
typedef struct softmax_row {
    char *scores, *acc, *row_max, *row_sum;
    const char *keep, *mask; /* Either may be NULL. Booleans have been converted to 0 and 1. */
    double fill;             /* Replaces a score where `keep` is false. */
    int64_t softmax;         /* TN_SOFTMAX_... */
    bool mask_is_boolean, is_first_block;
    int64_t visible, band_keys; /* The causal mask hides the scores from `visible` up to `band_keys`. */
    int64_t value_dim;
} softmax_row;

typedef struct attention_kernels {
    void (*scale_rows)(row_view rows, int64_t count, int64_t width, double scale);

    /* Turns the scores S into P in place, and updates the running state. */
    void (*online_softmax)(const softmax_row *row);

    /* Divides each row of acc by its sum. */
    void (*normalize)(row_view acc, const char *row_sums, int64_t count, int64_t width, int64_t softmax);
} attention_kernels;

DECLARE_PER_REAL(attention_kernels, online_softmax_kernels);

typedef struct attention_plan {
    const attention_kernels *kernels;
    const gemm_kernel *kernel;
    tn_dtype working;
    int64_t size;             /* Of the working dtype. */
    int64_t group;            /* The query heads that share a key head. */
    int64_t queries;          /* In each head. */
    int64_t past, total_keys; /* The total includes the past. */
    int64_t head_dim, value_dim;
    int64_t softmax;
    bool has_keep;
    int64_t chunk_rows, chunks; /* For each key head. */
    gemm_method qk_method, pv_method;
    task_split tasks;
    task_memory memory;
    struct {
        int64_t queries, acc, row_maxes, row_sums, scores, keep, mask;
        int64_t staged_keys, staged_values; /* As rows in the working dtype. */
        int64_t packed_keys, packed_values;
    } offsets;
} attention_plan;

/* The padding keeps the rows of a band in different cache sets. */
static inline int64_t score_row_stride(const attention_plan *plan) {
    return KEY_BLOCK * plan->size + CACHE_LINE;
}

/* A tn_task_fn, whose argument is the call. */
#define attention_task PER_ISA(attention_task)
void attention_task(void *argument, int64_t task, int32_t worker);

#endif
