/* The kernels of cumsum, on a tile whose rows are lines and whose columns are steps. A sum that is read at
 * every step cannot be added pairwise, so floats accumulate in f64. */
#ifndef CPU_SIMD_CUMSUM_SCANS_H
#define CPU_SIMD_CUMSUM_SCANS_H

#include "../../engine/tile.h"

/* Every kernel adds in the same order. A line is cut into groups of SCAN_GROUP terms, and
 *
 *     y[i] = carry from the earlier groups + prefix sum within the group of i
 *
 * The prefix sums do not wait for the carry, which shortens the dependency chain. Each term after the last
 * whole group is a group by itself. So a tile must end after a whole group, or at the end of its lines. */
enum { SCAN_GROUP = 4 };

typedef struct scan_block {
    tile y, x; /* y may be the same memory as x. */
    int64_t lines, steps;
    char *carry;   /* From tile to tile: 8 bytes for each line, padded to whole vectors. */
    bool is_first; /* The tile starts its lines, so `carry` holds nothing yet. */
    bool exclusive;
} scan_block;

typedef void (*scan_fn)(const scan_block *block);

/* `dtype` is i32, i64, f32 or f64. `across_lines` asks for the vector kernel, whose lines must be contiguous
 * in both tiles. */
#define scan_for PER_ISA(scan_for)
scan_fn scan_for(tn_dtype dtype, bool across_lines);

#endif
