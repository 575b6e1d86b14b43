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
