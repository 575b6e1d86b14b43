/* Lowering of ONNX Runtime's operators on weights in blocks. */
#include <inttypes.h>

#include "graph/ir/blocked.h"
#include "onnx_op.h"

static dim divided_up(dim count, int64_t divisor) {
    return dim_div(dim_add(count, fixed(divisor - 1)), fixed(divisor));
}

static const char *unsupported_format_reason(const onnx_node *candidate, int64_t default_block_size) {
    int64_t bits = integer_attribute(candidate, "bits", 4);
    if (bits != 4 && bits != 8)
        return "its weights have neither 4 nor 8 bits";
    if (!is_block_size(integer_attribute(candidate, "block_size", default_block_size)))
        return "its block size is no power of 2 from 16";
    return NULL;
}

/* ---- MatMulNBits ---- */

enum { X, CODES, SCALES, ZERO_POINTS, GROUP_INDICES, BIAS };

/* Empty weights stand for a projection that is left out. */
static node *without_weights(const lowering *ctx, shape y) {
    node *bias = ctx->inputs[BIAS];
    return expanded(ctx->tracer, bias ? bias : folded_scalar(ctx->tracer, ctx->inputs[X]->dtype, 0), y);
}

/* Older models have the scales and the zero points as vectors. x is flattened, as for MatMul. */
static node *lower_matmul_nbits(lowering *ctx) {
    enum { INT8_ACCURACY = 4 };
    trace *tracer = ctx->tracer;
    const onnx_node *source = ctx->source;
    node *x = ctx->inputs[X], *zero_points = ctx->inputs[ZERO_POINTS];
    int64_t bits = integer_attribute(source, "bits", 4),
            block_size = integer_attribute(source, "block_size", 0);
    dim depth = fixed(integer_attribute(source, "K", 0)), columns = fixed(integer_attribute(source, "N", 0));
    if (x->shape.rank == 0 || !dim_equal(length_from_end(&x->shape, 0), depth))
        invalid("A is %s, but K is %" PRId64, SHAPE_TEXT(&x->shape), depth.traced);

    shape y = x->shape;
    y.axes[y.rank - 1] = columns;
    if (is_empty(&ctx->inputs[CODES]->shape))
        return without_weights(ctx, y);

    dim blocks = divided_up(depth, block_size);
    if (zero_points)
        zero_points = reshaped(
            tracer, zero_points,
            SHAPE(columns, zero_points->dtype == TN_U8 ? divided_up(blocks, CHAR_BIT / bits) : blocks));
    node *rows = reshaped(tracer, x, SHAPE(numel_between(&y, 0, y.rank - 1), depth));
    node *codes =
        reshaped(tracer, ctx->inputs[CODES], SHAPE(columns, blocks, fixed(block_size * bits / CHAR_BIT)));
    node *scales = reshaped(tracer, ctx->inputs[SCALES], SHAPE(columns, blocks));

    bool quantizes_x = integer_attribute(source, "accuracy_level", 0) == INT8_ACCURACY;
    operation op = OP_WITH("linear_blocked", {"bits", tn_i64(bits)},
                           {"quantize_x", quantizes_x ? tn_bool(true) : tn_none()});
    return reshaped(tracer, call(tracer, op, NODES(rows, codes, scales, zero_points, ctx->inputs[BIAS])), y);
}

static const char *unsupported_matmul_nbits_reason(const onnx_node *candidate) {
    const onnx_value *zero_points = input_of(candidate, ZERO_POINTS);
    if (input_of(candidate, GROUP_INDICES))
        return "it has g_idx";
    if (integer_attribute(candidate, "weight_prepacked", 0))
        return "its weights are packed for another provider";
    if (zero_points && zero_points->dtype != TN_U8 && zero_points->dtype != candidate->inputs[X]->dtype)
        return "its zero points and its input differ in dtype";
    return unsupported_format_reason(candidate, 0);
}

/* ---- GatherBlockQuantized ---- */

enum { TABLE, INDICES, TABLE_SCALES, TABLE_ZERO_POINTS };

/* The last axis of bytes as [blocks, bytes of a block]. A short last block is padded. */
static node *as_blocks(trace *tracer, node *bytes, int64_t block_bytes) {
    shape dims = bytes->shape;
    dim length = dims.axes[dims.rank - 1], blocks = divided_up(length, block_bytes);
    dims.axes[dims.rank - 1] = dim_sub(dim_mul(blocks, fixed(block_bytes)), length);
    if (!dim_is(dims.axes[dims.rank - 1], 0))
        bytes =
            concatenated(tracer, NODES(bytes, expanded(tracer, folded_scalar(tracer, TN_U8, 0), dims)), -1);

    dims.axes[dims.rank - 1] = blocks;
    shape_append(&dims, fixed(block_bytes));
    return reshaped(tracer, bytes, dims);
}

/* Only the rows that are taken are dequantised. Where it can, the table has the shape that linear_blocked
 * gives it, so that a backend keeps tied embeddings in one form. */
static node *gather_bytes(const lowering *ctx, int64_t block_size, blocked_rows *rows) {
    node *table = ctx->inputs[TABLE];
    if (ctx->source->repacked.bits) {
        rows->bits = ctx->source->repacked.bits;
        rows->depth = fixed(ctx->source->repacked.depth);
        return binary(ctx->tracer, "gather", table, ctx->inputs[INDICES]);
    }

    rows->bits = integer_attribute(ctx->source, "bits", 4);
    rows->depth = dim_mul(length_from_end(&table->shape, 0), fixed(CHAR_BIT / rows->bits));
    int64_t block_bytes = block_size * rows->bits / CHAR_BIT;
    if (dim_divides(fixed(block_size), rows->depth))
        return binary(ctx->tracer, "gather", as_blocks(ctx->tracer, table, block_bytes),
                      ctx->inputs[INDICES]);
    return as_blocks(ctx->tracer, binary(ctx->tracer, "gather", table, ctx->inputs[INDICES]), block_bytes);
}

static node *lower_gather_block_quantized(lowering *ctx) {
    trace *tracer = ctx->tracer;
    node **inputs = ctx->inputs;
    int64_t block_size = integer_attribute(ctx->source, "block_size", DEFAULT_GATHER_BLOCK);

    node *scales = binary(tracer, "gather", inputs[TABLE_SCALES], inputs[INDICES]);
    node *zero_points = inputs[TABLE_ZERO_POINTS]
                            ? binary(tracer, "gather", inputs[TABLE_ZERO_POINTS], inputs[INDICES])
                            : NULL;

    /* 4-bit integers that were not repacked have been widened. */
    if (ctx->source->inputs[TABLE]->is_widened) {
        operation op = OP_WITH("dequantize_linear", {"axis", tn_i64(-1)}, {"block_size", tn_i64(block_size)});
        return call(tracer, op,
                    NODES(binary(tracer, "gather", inputs[TABLE], inputs[INDICES]), scales, zero_points));
    }

    blocked_rows rows = {.scales = scales, .zero_points = zero_points};
    rows.codes = gather_bytes(ctx, block_size, &rows);
    return dequantized_rows(tracer, rows);
}

static const char *unsupported_gather_reason(const onnx_node *candidate) {
    int32_t rank = candidate->inputs[TABLE]->rank;
    int64_t gather_axis = integer_attribute(candidate, "gather_axis", 0);
    int64_t quantize_axis = integer_attribute(candidate, "quantize_axis", 1);
    if (rank < 2 || (gather_axis != 0 && gather_axis != -rank) ||
        (quantize_axis != -1 && quantize_axis != rank - 1))
        return "it does not take rows whose last axis is quantised";
    return unsupported_format_reason(candidate, DEFAULT_GATHER_BLOCK);
}

const onnx_op blocked_ops[] = {
    {"GatherBlockQuantized",
     1,
     lower_gather_block_quantized,
     {"gather", "dequantize_linear"},
     .domain = MICROSOFT,
     .attributes = "bits block_size gather_axis quantize_axis",
     .unsupported_reason = unsupported_gather_reason,
     .takes_4_bits = true,
     .wants_declared_dtypes = true},
    {"MatMulNBits",
     1,
     lower_matmul_nbits,
     {"linear_blocked"},
     .domain = MICROSOFT,
     .attributes = "K N accuracy_level bits block_size weight_prepacked",
     .unsupported_reason = unsupported_matmul_nbits_reason},
    {0},
};
