/* Weights in blocks of 4 or 8 bits, laid out as linear_blocked takes them. */
#ifndef GRAPH_IR_BLOCKED_H
#define GRAPH_IR_BLOCKED_H

#include "node.h"

/* Each row is one column of a product, or one embedding. The rows may have any number of axes. */
typedef struct blocked_rows {
    node *codes;       /* u8 [rows..., blocks, bytes of a block] */
    node *scales;      /* [rows..., blocks] */
    node *zero_points; /* May be NULL. */
    int64_t bits;
    dim depth; /* The values in a row. */
} blocked_rows;

/* [rows..., depth] of the scales' dtype, by plain calls. The result remembers the blocks that it came from.
 */
node *dequantized_rows(trace *tracer, blocked_rows rows);

/* gather(table, indices) along the first axis. If the table is a dequantised matrix, only the rows that are
 * taken are dequantised. */
node *gathered_rows(trace *tracer, node *table, node *indices);

#endif
