/* The kernels of cumsum, on a tile whose rows are lines and whose columns are steps. A sum that is read at
 * every step cannot be added in pairs, so all floats have f64 totals. */
#ifndef CPU_SIMD_CUMSUM_SCANS_H
#define CPU_SIMD_CUMSUM_SCANS_H

#include "../../engine/tile.h"

/* Every kernel adds in one order: a result is the total of the earlier groups, plus the sum so far of its own
 * group. The terms after the last whole group are groups of one. So a tile ends after a whole group, or with
 * its lines. */
enum { SCAN_GROUP = 4 };

typedef struct scan_block {
    tile y, x; /* They may be the same. */
    int64_t lines, steps;
    char *totals;  /* 8 bytes for each line, and room for whole vectors. */
    bool is_first; /* The totals hold nothing yet. */
    bool exclusive;
} scan_block;

typedef void (*scan_fn)(const scan_block *block);

/* The dtype is i32, i64, f32 or f64. Lines go together as vectors, for which they must be side by side in
 * both tiles, or else one by one. */
#define scan_for PER_ISA(scan_for)
scan_fn scan_for(tn_dtype dtype, bool together);

#endif
