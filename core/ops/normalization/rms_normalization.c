#include "norm.h"

static tn_status resolve(tn_resolution *call) {
    tn_dtype stash;
    return resolve_norm(call, &stash);
}

const op_type op_rms_normalization = {
    .schema = SCHEMA(.name = "rms_normalization",
                     .summary = "Divides the last axes by their root mean square, and scales them",
                     .dtypes = TN_DTYPES(TN_FLOATS), .inputs = TN_FIELDS(NORM_INPUTS),
                     .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")), .attrs = norm_attrs),
    .param_count = 2,
    .resolve = resolve,
};
