/* linear_blocked, in double, one column of y at a time:
 *
 *     weight[k] = (code[k] - zero_point[k / block_size]) scale[k / block_size]
 *     y = activation(sum over k of x[k] weight[k] + bias) multiplier + residual
 *
 * It never quantises x. The workspace holds x, and a column's weights for each worker. */
#include "../engine/activation.h"
#include "../engine/nibbles.h"

enum { X, W, SCALES, ZERO_POINTS, BIAS };

static int64_t depth_of(const tn_call *call) {
    return call->inputs[X]->shape[call->inputs[X]->rank - 1];
}

static double zero_point_of(const tn_call *call, int64_t column, int64_t block) {
    const tn_tensor *zero_points = call->inputs[ZERO_POINTS];
    int64_t bits = call->params[TN_BLOCKED_BITS].i;
    if (!zero_points)
        return (double)(1 << (bits - 1));
    if (zero_points->dtype == TN_U8)
        return (double)packed_value(zero_points, column, block, bits);
    return tn_load_float(element(zero_points, column * zero_points->shape[1] + block), zero_points->dtype);
}

static void dequantize_column(const tn_call *call, int64_t column, double *weights) {
    const tn_tensor *scales = call->inputs[SCALES];
    int64_t block_size = call->params[TN_BLOCKED_BLOCK_SIZE].i;

    for (int64_t block = 0; block < scales->shape[1]; block++) {
        int64_t row = column * scales->shape[1] + block;
        double scale = tn_load_float(element(scales, row), scales->dtype);
        double zero_point = zero_point_of(call, column, block);
        for (int64_t i = 0; i < block_size && block * block_size + i < depth_of(call); i++) {
            int64_t code = packed_value(call->inputs[W], row, i, call->params[TN_BLOCKED_BITS].i);
            weights[block * block_size + i] = ((double)code - zero_point) * scale;
        }
    }
}

static void compute_column(void *argument, int64_t column, int32_t worker) {
    const tn_call *call = argument;
    const tn_tensor *y = call->outputs[0];
    const double *x = call->workspace;
    int64_t depth = depth_of(call);
    double *weights = (double *)call->workspace + tn_tensor_count(call->inputs[X]) + worker * depth;
    dequantize_column(call, column, weights);

    for (int64_t row = 0, rows = count_within(y, 0, y->rank - 1); row < rows; row++) {
        double sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += x[row * depth + k] * weights[k];

        int64_t position = row * y->shape[y->rank - 1] + column;
        tn_store_float(element(y, position), y->dtype, linear_epilogue(call, BIAS, position, sum));
    }
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    int64_t values = tn_tensor_count(call->inputs[X]) + call->host->threads(call->host) * depth_of(call);
    prepared->workspace_size = (uint64_t)(values + 1) * sizeof(double);
    return TN_OK;
}

static tn_status linear_blocked(const tn_call *call) {
    const tn_tensor *x = call->inputs[X];
    for (int64_t p = 0, count = tn_tensor_count(x); p < count; p++)
        ((double *)call->workspace)[p] = tn_load_float(element(x, p), x->dtype);

    call->host->parallel_for(call->host, call->inputs[W]->shape[0], compute_column, (void *)call);
    return TN_OK;
}

REF_KERNEL(linear_blocked, .dtypes = TN_DTYPES(TN_F16, TN_BF16, TN_F32), .prepare = prepare,
           .run = linear_blocked);
