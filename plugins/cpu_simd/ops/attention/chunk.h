/* A chunk of attention's rows, and the steps that flash.c and split_keys.c take on it. */
#ifndef CPU_SIMD_ATTENTION_CHUNK_H
#define CPU_SIMD_ATTENTION_CHUNK_H

#include "attention.h"

/* Some of the rows that share one key head. */
typedef struct row_chunk {
    const tn_call *call;
    const attention_plan *plan;
    char *memory;
    int64_t batch, key_head, first_row, rows;
    tn_key_limits limits;
    row_view queries, partials;
    bool zeroes_hidden_values; /* Only for a single row. */
} row_chunk;

/* K or V as the B of a product. */
typedef struct kv_operand {
    b_view floats;
    const char *fixed; /* If the plan has fixed point. */
    fixed_format format;
} kv_operand;

typedef struct key_block {
    int64_t first, count;
    kv_operand k, v;
} key_block;

/* A row's position in the sequence of queries. */
static inline int64_t query_at(const row_chunk *chunk, int64_t row) {
    return (chunk->first_row + row) % chunk->plan->queries;
}

/* ---- operands.c ---- */

/* The key heads are numbered through the batch. `memory` is a task's part of the workspace. */
#define chunk_at PER_ISA(attention_chunk_at)
row_chunk chunk_at(const tn_call *call, char *memory, int64_t kv_head, int64_t index);

/* Q = scale q, and y = the normalised partials. */
#define load_queries PER_ISA(attention_load_queries)
void load_queries(const row_chunk *chunk);
#define store_results PER_ISA(attention_store_results)
void store_results(const row_chunk *chunk);

/* The keys from `first`, up to KEY_BLOCK of them or to `end`. */
#define pack_key_block PER_ISA(attention_pack_key_block)
key_block pack_key_block(const row_chunk *chunk, int64_t first, int64_t end);

/* The block's V, with zeros for the hidden keys. */
#define pack_visible_values PER_ISA(attention_pack_visible_values)
kv_operand pack_visible_values(const row_chunk *chunk, int64_t first, int64_t count, const bool *is_hidden);

/* One row of the input MASK or KEEP, for `count` keys from `first` on, in the working dtype. */
#define mask_row PER_ISA(attention_mask_row)
const char *mask_row(const row_chunk *chunk, int input, int64_t row, int64_t first, int64_t count);

/* Those keys' rows of present_key and present_value, if the call has them. */
#define write_present PER_ISA(attention_write_present)
void write_present(const row_chunk *chunk, int64_t first, int64_t end);

/* ---- flash.c ---- */

/* The keys that any of so many rows from `top` on may see. */
#define keys_in_sight PER_ISA(attention_keys_in_sight)
tn_range keys_in_sight(const row_chunk *chunk, int64_t top, int64_t rows);

/* Gives the partials of at most BAND_ROWS rows, over the block's first `keys`. */
#define attend_band PER_ISA(attention_attend_band)
void attend_band(const row_chunk *chunk, const key_block *block, int64_t top, int64_t rows, int64_t keys,
                 row_view partials);

/* From the chunk's complete partials to y. */
#define finish_chunk PER_ISA(attention_finish_chunk)
void finish_chunk(const row_chunk *chunk);

#endif
