#include "reduction.h"

const op_type op_reduce_mean = {
    .schema = SCHEMA(.name = "reduce_mean", .summary = "The mean over some axes",
                     .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .inputs = reduction_inputs,
                     .outputs = reduction_outputs, .attrs = reduction_attrs),
    .param_count = 1,
    .resolve = resolve_reduction,
};
