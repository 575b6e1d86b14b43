#include "fourier.h"

static tn_status resolve(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_inverse = true, .is_real = true});
}

const op_type op_irfft = {
    .schema =
        SCHEMA(.name = "irfft", .summary = "The inverse of rfft; by default n is even",
               .dtypes = TN_DTYPES(TN_COMPLEXES), .inputs = fourier_inputs,
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "real, with n elements on the axis")),
               .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve,
};
