#include "reduction.h"

const op_type op_reduce_max = {
    .schema = SCHEMA(.name = "reduce_max", .summary = "The maximum over some axes; NaN wins",
                     .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS), .inputs = reduction_inputs,
                     .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};
