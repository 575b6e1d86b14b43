/* attention, with a softmax that goes on as the keys pass by. A unit of work is a chunk of the queries that
 * share one key head. It takes the keys a block at a time, and for each block the queries a band at a time,
 * so only one band of scores exists at once.
 *
 * Blocks start at multiples of KEY_BLOCK, so a query's result does not depend on the others. */
#ifndef CPU_SIMD_ATTENTION_H
#define CPU_SIMD_ATTENTION_H

#include "../../engine/converted.h"
#include "../../engine/gemm/gemm.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP };
enum { BATCH, HEADS, SEQUENCE, WIDTH };
enum { KEY_BLOCK = BLOCK_STEPS, BAND_QUERIES = 2 * TILE_ROWS };

/* One query's scores for a block of keys, and what it has gathered from the earlier blocks. */
typedef struct query_state {
    char *scores, *sums, *largest, *total;
    const char *keep, *mask; /* NULL, or in the scores' dtype. A boolean one is 0 and 1. */
    double fill;
    int64_t softmax; /* TN_SOFTMAX_... */
    bool mask_is_boolean, is_first_block;
    int64_t visible, keys; /* The scores from `visible` up to `keys` are hidden. */
    int64_t value_width;
} query_state;

typedef struct attention_kernels {
    void (*scale_rows)(row_view rows, int64_t count, int64_t width, double scale);

    /* Turns the scores into weights, and brings the earlier sums and total to their scale. */
    void (*weigh)(const query_state *query);

    /* Divides each row of sums by its total. */
    void (*finish)(row_view sums, const char *totals, int64_t count, int64_t width, int64_t softmax);
} attention_kernels;

DECLARE_PER_REAL(attention_kernels, attention_steps);

typedef struct attention_plan {
    const attention_kernels *kernels;
    product_type type;
    tn_dtype working;
    int64_t size;           /* Of that dtype. */
    int64_t group, queries; /* The heads that share a key head, and the queries of each. */
    int64_t past, keys;     /* The keys include the past. */
    int64_t width, value_width;
    int64_t softmax;
    bool has_keep;
    int64_t chunk_rows, chunks; /* A row is one query of one head of the group. */
    product_method scoring, summing;
    task_split tasks;
    task_memory memory;
    struct {
        int64_t queries, sums, largest, totals, scores, keep, mask, staged[2], packed[2];
    } offsets;
} attention_plan;

/* A tn_task_fn, whose argument is the call. */
#define attend_units PER_ISA(attend_units)
void attend_units(void *argument, int64_t task, int32_t worker);

#endif
