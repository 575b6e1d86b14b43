#include "fourier.h"

static tn_status resolve(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_real = true});
}

const op_type op_rfft = {
    .schema = SCHEMA(.name = "rfft", .summary = "The first half of the fft of a real signal",
                     .dtypes = TN_DTYPES(TN_F32, TN_F64), .inputs = fourier_inputs,
                     .outputs = TN_FIELDS(
                         TN_FIELD(.name = "y", .summary = "complex, with n / 2 + 1 elements on the axis")),
                     .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve,
};
