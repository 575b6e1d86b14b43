/* scatter_nd: the data is copied, and then for each tuple i in turn
 *
 *     output[indices[i, :], inner] = reduction(output[indices[i, :], inner], updates[i, inner])
 *
 * Each step is rounded or wraps as add and mul do. The core has checked the indices. */
#include "../engine/ref.h"

enum { DATA, INDICES, UPDATES };

static double reduce_floats(int64_t reduction, double value, double update) {
    switch (reduction) {
    case TN_SCATTER_ADD:
        return value + update;
    case TN_SCATTER_MUL:
        return value * update;
    case TN_SCATTER_MAX:
        return maximum(value, update);
    default:
        return -maximum(-value, -update);
    }
}

static int64_t reduce_integers(int64_t reduction, int64_t value, int64_t update) {
    switch (reduction) {
    case TN_SCATTER_ADD:
        return (int64_t)((uint64_t)value + (uint64_t)update);
    case TN_SCATTER_MUL:
        return (int64_t)((uint64_t)value * (uint64_t)update);
    case TN_SCATTER_MAX:
        return value > update ? value : update;
    default:
        return value < update ? value : update;
    }
}

static void apply(int64_t reduction, tn_dtype dtype, char *target, const char *update) {
    if (reduction == TN_SCATTER_NONE) {
        memcpy(target, update, (size_t)tn_dtype_size(dtype));
    } else if (tn_dtype_is_float(dtype)) {
        double result = reduce_floats(reduction, tn_load_float(target, dtype), tn_load_float(update, dtype));
        tn_store_float(target, dtype, dtype == TN_F64 ? result : (double)(float)result);
    } else {
        int64_t result =
            reduce_integers(reduction, tn_load_integer(target, dtype), tn_load_integer(update, dtype));
        tn_store_integer(target, dtype, dtype == TN_BOOL ? result != 0 : result);
    }
}

static tn_status scatter_nd(const tn_call *call) {
    const tn_tensor *data = call->inputs[DATA], *indices = call->inputs[INDICES];
    const tn_tensor *output = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(data); p < count; p++)
        memmove(element(output, p), element(data, p), (size_t)tn_dtype_size(data->dtype));

    const int32_t depth = (int32_t)indices->shape[indices->rank - 1];
    const int64_t inner = count_within(data, depth, data->rank);
    for (int64_t tuple = 0; tuple < tn_tensor_count(indices) / depth; tuple++) {
        int64_t slice = 0;
        for (int32_t axis = 0; axis < depth; axis++) {
            int64_t index = tn_load_integer(element(indices, tuple * depth + axis), indices->dtype);
            slice = slice * data->shape[axis] + (index < 0 ? index + data->shape[axis] : index);
        }
        for (int64_t i = 0; i < inner; i++)
            apply(call->params[TN_SCATTER_ND_REDUCTION].i, data->dtype, element(output, slice * inner + i),
                  element(call->inputs[UPDATES], tuple * inner + i));
    }
    return TN_OK;
}

REF_KERNEL(scatter_nd, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .run = scatter_nd);
