/* The Fourier transforms. */
#include <math.h>

#include "ops/op.h"
#include "ops/resolve.h"

typedef struct fourier_kind {
    bool is_inverse;
    bool is_real; /* The signal is real, and the spectrum has only its first half. */
} fourier_kind;

enum { N, AXIS, NORM };

/* So that no kernel's tables and workspace overflow. */
static const int64_t max_transform_length = 1LL << 40;

static const tn_field *const fourier_inputs[] = {TN_FIELD(.name = "x", .summary = "rank 1 or more"), NULL};
static const tn_field *const fourier_attrs[] = {
    TN_FIELD(.name = "n", OPTIONAL(TN_VALUE_I64),
             .summary = "the signal's length; x is cut, or filled up with zeros, to suit it"),
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, -1), .summary = "that which is transformed"),
    TN_FIELD(.name = "norm", DEFAULT(TN_VALUE_STRING, string, "backward"),
             .summary = "which direction divides by n: backward, forward, or ortho for sqrt(n) in both"),
    NULL,
};

static tn_status read_length(const tn_resolution *call, fourier_kind kind, int64_t *length) {
    const tn_tensor *x = call->inputs[0];
    int64_t axis = call->params[TN_FFT_AXIS].i;
    *length = x->shape[axis];
    if (kind.is_real && kind.is_inverse && *length <= max_transform_length)
        *length = 2 * (*length - 1);
    if (given(call->attrs[N]))
        *length = call->attrs[N].i;

    if (*length >= 1 && *length <= max_transform_length)
        return TN_OK;
    if (given(call->attrs[N]))
        return invalid("n is %" PRId64 "; it must be from 1 to 2^40", *length);
    return invalid("x is %s, so along axis %" PRId64 " the length n would be %" PRId64
                   "; it must be from 1 to 2^40",
                   SHAPE_OF(x), axis, *length);
}

static tn_status resolve_scale(tn_resolution *call, fourier_kind kind, double length) {
    enum { BACKWARD, ORTHO, FORWARD };
    static const char *const norms[] = {
        [BACKWARD] = "backward", [ORTHO] = "ortho", [FORWARD] = "forward", NULL};
    tn_value norm;
    TRY(resolve_choice(call->attrs[NORM], "norm", norms, &norm));

    double divisor = 1;
    if (norm.i == ORTHO)
        divisor = sqrt(length);
    else if (kind.is_inverse == (norm.i == BACKWARD))
        divisor = length;
    call->params[TN_FFT_SCALE] = tn_f64(1 / divisor);
    return TN_OK;
}

static tn_status resolve_fourier(tn_resolution *call, fourier_kind kind) {
    const tn_tensor *x = call->inputs[0];
    int64_t length;
    TRY(resolve_axis(call->attrs[AXIS], x, &call->params[TN_FFT_AXIS]));
    TRY(read_length(call, kind, &length));
    call->params[TN_FFT_LENGTH] = tn_i64(length);

    tn_dtype real = tn_dtype_real(x->dtype);
    tn_output_shape *y = output_like(call, real == TN_F32 ? TN_C64 : TN_C128, x);
    if (kind.is_real && kind.is_inverse)
        y->dtype = real;
    bool is_half_spectrum = kind.is_real && !kind.is_inverse;
    y->shape[call->params[TN_FFT_AXIS].i] = is_half_spectrum ? length / 2 + 1 : length;
    return resolve_scale(call, kind, (double)length);
}

static tn_status resolve_fft(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){0});
}

const op_type op_fft = {
    .schema =
        SCHEMA(.name = "fft", .summary = "The discrete Fourier transform along an axis",
               .dtypes = TN_DTYPES(TN_COMPLEXES, TN_F32, TN_F64), .inputs = fourier_inputs,
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "complex, with n elements on the axis")),
               .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve_fft,
};

static tn_status resolve_ifft(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_inverse = true});
}

const op_type op_ifft = {
    .schema =
        SCHEMA(.name = "ifft", .summary = "The inverse of fft",
               .dtypes = TN_DTYPES(TN_COMPLEXES, TN_F32, TN_F64), .inputs = fourier_inputs,
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "complex, with n elements on the axis")),
               .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve_ifft,
};

static tn_status resolve_rfft(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_real = true});
}

const op_type op_rfft = {
    .schema = SCHEMA(.name = "rfft", .summary = "The first half of the fft of a real signal",
                     .dtypes = TN_DTYPES(TN_F32, TN_F64), .inputs = fourier_inputs,
                     .outputs = TN_FIELDS(
                         TN_FIELD(.name = "y", .summary = "complex, with n / 2 + 1 elements on the axis")),
                     .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve_rfft,
};

static tn_status resolve_irfft(tn_resolution *call) {
    return resolve_fourier(call, (fourier_kind){.is_inverse = true, .is_real = true});
}

const op_type op_irfft = {
    .schema =
        SCHEMA(.name = "irfft", .summary = "The inverse of rfft; by default n is even",
               .dtypes = TN_DTYPES(TN_COMPLEXES), .inputs = fourier_inputs,
               .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "real, with n elements on the axis")),
               .attrs = fourier_attrs),
    .param_count = 3,
    .resolve = resolve_irfft,
};
