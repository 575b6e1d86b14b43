/* copy: y = x, between any strides. */
#include "../engine/map.h"

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    return map_prepare_row(call, prepared, copy_row(tn_dtype_size(call->outputs[0]->dtype)), 1);
}

SIMD_KERNEL(copy, prepare, map_run_row, EVERY_DTYPE);
