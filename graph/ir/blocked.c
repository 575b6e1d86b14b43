#include "blocked.h"

#include <limits.h>

#include "calls.h"
#include "folding.h"
#include "views.h"

/* The values of packed bytes, as floats. */
static node *unpacked(trace *tracer, node *bytes, int64_t bits, tn_dtype dtype) {
    return call(tracer, OP_WITH("dequantize_linear", {"bits", tn_i64(bits)}),
                NODES(bytes, folded_scalar(tracer, dtype, 1)));
}

/* One call, as the zero points are the default. */
static node *centred_and_scaled(trace *tracer, const blocked_rows *rows, dim block_size) {
    const shape *blocks = &rows->scales->shape;
    shape bytes = shape_from(blocks->axes, blocks->rank - 1);
    shape_append(&bytes, numel_between(&rows->codes->shape, blocks->rank - 1, blocks->rank + 1));

    node *middle = expanded(tracer, folded_scalar(tracer, TN_U8, 1 << (rows->bits - 1)), *blocks);
    operation op = OP_WITH("dequantize_linear", {"axis", tn_i64(-1)},
                           {"block_size", tn_i64(specialize(block_size))}, {"bits", tn_i64(rows->bits)});
    return call(tracer, op, NODES(reshaped(tracer, rows->codes, bytes), rows->scales, middle));
}

static node *shifted_and_scaled(trace *tracer, const blocked_rows *rows) {
    const shape *blocks = &rows->scales->shape;
    tn_dtype dtype = rows->scales->dtype;
    node *zero_points = rows->zero_points;
    if (zero_points->dtype == TN_U8)
        zero_points = narrowed(tracer, unpacked(tracer, zero_points, rows->bits, dtype), blocks->rank - 1,
                               fixed(0), length_from_end(blocks, 0));

    shape for_each_block = *blocks;
    shape_append(&for_each_block, fixed(1));
    node *shifted = binary(tracer, "sub", unpacked(tracer, rows->codes, rows->bits, dtype),
                           reshaped(tracer, cast_to(tracer, zero_points, dtype), for_each_block));
    return binary(tracer, "mul", shifted, reshaped(tracer, rows->scales, for_each_block));
}

node *dequantized_rows(trace *tracer, blocked_rows rows) {
    dim block_size = dim_mul(length_from_end(&rows.codes->shape, 0), fixed(CHAR_BIT / rows.bits));
    shape padded = rows.scales->shape;
    int32_t last = padded.rank - 1;
    padded.axes[last] = dim_mul(padded.axes[last], block_size);

    node *values =
        rows.zero_points ? shifted_and_scaled(tracer, &rows) : centred_and_scaled(tracer, &rows, block_size);
    values = narrowed(tracer, reshaped(tracer, values, padded), last, fixed(0), rows.depth);
    values->blocked = copy_into(tracer->memory, &rows, sizeof rows);
    return values;
}

/* ---- Looking up rows ---- */

/* `x` may be NULL. */
static node *rows_at(trace *tracer, node *x, node *indices) {
    return x ? binary(tracer, "gather", x, indices) : NULL;
}

/* `table` is a call of dequantize_linear, and `indices` a vector. NULL if a block spans rows. */
static node *dequantize_rows_at(trace *tracer, const node *table, node *indices) {
    enum { CODES, SCALES, ZERO_POINTS };
    node *scales = table->operands[SCALES], *zero_points = operand_of(table, ZERO_POINTS);
    tn_value axis = attr_of(table, "axis");
    bool is_along_rows = axis.type != TN_VALUE_NONE && (axis.i == 0 || axis.i == -table->shape.rank);
    bool has_blocks = attr_of(table, "block_size").i != 0;
    if (has_blocks && is_along_rows)
        return NULL;

    if (has_blocks || (is_along_rows && !has_one_element(&scales->shape))) {
        scales = rows_at(tracer, scales, indices);
        zero_points = rows_at(tracer, zero_points, indices);
    }
    return call(tracer, table->call.op,
                NODES(rows_at(tracer, table->operands[CODES], indices), scales, zero_points));
}

/* `indices` is a vector. */
static node *quantized_rows_at(trace *tracer, const node *table, node *indices) {
    if (table->blocked) {
        blocked_rows rows = *table->blocked;
        rows.codes = binary(tracer, "gather", rows.codes, indices);
        rows.scales = binary(tracer, "gather", rows.scales, indices);
        rows.zero_points = rows_at(tracer, rows.zero_points, indices);
        return dequantized_rows(tracer, rows);
    }
    if (is_call(table, "dequantize_linear"))
        return dequantize_rows_at(tracer, table, indices);

    node *uncast = is_call(table, "cast") ? quantized_rows_at(tracer, table->operands[0], indices) : NULL;
    return uncast ? cast_to(tracer, uncast, table->dtype) : NULL;
}

/* The codes that x was dequantised from, or NULL. */
static const node *codes_behind(const node *x) {
    while (is_call(x, "cast"))
        x = x->operands[0];
    if (x->blocked)
        return x->blocked->codes;
    return is_call(x, "dequantize_linear") ? x->operands[0] : NULL;
}

node *gathered_rows(trace *tracer, node *table, node *indices) {
    const node *codes = codes_behind(table);
    bool can_gather_codes = codes && has_kernel(tracer->tenon, "gather", codes->dtype);
    if (!can_gather_codes || table->shape.rank != 2 || indices->shape.rank >= TN_MAX_RANK)
        return binary(tracer, "gather", table, indices);

    node *rows = quantized_rows_at(tracer, table, reshaped(tracer, indices, SHAPE(node_numel(indices))));
    if (!rows)
        return binary(tracer, "gather", table, indices);
    shape dims = indices->shape;
    shape_append(&dims, table->shape.axes[1]);
    return reshaped(tracer, rows, dims);
}
