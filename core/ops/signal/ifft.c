#include "fourier.h"

static tn_status resolve(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_inverse = true});
}

const op_type op_ifft = {
    .schema =
        SCHEMA(.name = "ifft", .summary = "The inverse of fft",
               .dtypes = TN_DTYPES(TN_COMPLEXES, TN_F32, TN_F64), .inputs = fourier_inputs,
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "complex, with n elements on the axis")),
               .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve,
};
