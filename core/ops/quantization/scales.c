#include "scales.h"

#include "ops/resolve.h"

static tn_status check_zero_point(const tn_tensor *zero, const tn_tensor *scale) {
    if (!zero || same_shape(zero, scale->rank, scale->shape))
        return TN_OK;
    if (tn_tensor_count(zero) == 1 && tn_tensor_count(scale) == 1)
        return TN_OK;
    return invalid("the zero point is %s, but the scale is %s; they must have one shape", SHAPE_OF(zero),
                   SHAPE_OF(scale));
}

tn_status resolve_scales(tn_resolution *call, tn_dtype result) {
    const tn_tensor *x = call->inputs[0], *scale = call->inputs[1];
    int64_t count = tn_tensor_count(scale), block_size = call->attrs[QUANTIZE_BLOCK_SIZE].i;
    if (block_size != 0 || (scale->rank > 1 && count != 1))
        return invalid("block_size is %" PRId64 " and the scale is %s, but blocked quantisation is not "
                       "supported; give one scale, or a vector along an axis",
                       block_size, SHAPE_OF(scale));
    TRY(check_zero_point(call->inputs[2], scale));
    output_like(call, result, x);
    if (count == 1) {
        call->params[TN_QUANTIZE_AXIS] = tn_i64(-1);
        return TN_OK;
    }
    int64_t axis = call->attrs[QUANTIZE_AXIS].i;
    TRY(normalise_axes(&axis, 1, x));
    if (x->shape[axis] != count)
        return invalid("the scale has %" PRId64 " elements, but axis %" PRId64 " of %s has %" PRId64, count,
                       axis, SHAPE_OF(x), x->shape[axis]);
    call->params[TN_QUANTIZE_AXIS] = tn_i64(axis);
    return TN_OK;
}
