/* cast: y = x in the dtype of y. engine/convert.c has the kernels. */
#include "../engine/convert.h"

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    return map_prepare_row(call, prepared, converting_row(call->outputs[0]->dtype, call->inputs[0]->dtype),
                           2);
}

SIMD_KERNEL_OF_VERSION(cast, 2, prepare, map_run_row, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
