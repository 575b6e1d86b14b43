/* Lowering of the Fourier transforms. In ONNX a signal has an extra last axis, of length 1 for a real number
 * or 2 for a complex one. */
#include "onnx_op.h"

static node *from_onnx_signal(trace *tracer, node *x) {
    int64_t parts = specialize(length_from_end(&x->shape, 0));
    if (x->shape.rank < 2 || (parts != 1 && parts != 2))
        invalid("the signal is %s; it needs a last axis of 1 or 2 after its own", SHAPE_TEXT(&x->shape));
    if (parts == 2)
        return as_complex(tracer, x);
    return reshaped(tracer, x, shape_from(x->shape.axes, x->shape.rank - 1));
}

static node *to_onnx_signal(trace *tracer, node *x) {
    if (tn_dtype_is_complex(x->dtype))
        return as_pairs(tracer, x);
    shape to = x->shape;
    shape_append(&to, fixed(1));
    return reshaped(tracer, x, to);
}

/* The first n / 2 + 1 bins. As in ONNX Runtime, the signal may be complex. */
static node *one_sided_spectrum(trace *tracer, node *signal, tn_value length, int32_t axis) {
    bool is_complex = tn_dtype_is_complex(signal->dtype);
    operation op = OP_WITH(is_complex ? "fft" : "rfft", {"n", length}, {"axis", tn_i64(axis)});
    node *spectrum = call(tracer, op, NODES(signal));
    if (!is_complex)
        return spectrum;
    return narrowed(tracer, spectrum, axis, fixed(0),
                    dim_add(dim_div(spectrum->shape.axes[axis], fixed(2)), fixed(1)));
}

static node *lower_dft(lowering *ctx) {
    enum { SIGNAL, LENGTH, AXIS };
    trace *tracer = ctx->tracer;
    node *x = ctx->inputs[SIGNAL];
    bool is_inverse = integer_attribute(ctx->source, "inverse", 0);
    bool is_one_sided = integer_attribute(ctx->source, "onesided", 0);

    /* In opset 20 the axis became an input, and its default changed. */
    int64_t axis = integer_attribute(ctx->source, "axis", ctx->source->version < 20 ? 1 : -2);
    if (ctx->inputs[AXIS])
        axis = integer_in(tracer, ctx->inputs[AXIS]);
    tn_value length = ctx->inputs[LENGTH] ? tn_i64(integer_in(tracer, ctx->inputs[LENGTH])) : tn_none();
    int32_t along = checked_axis(axis, x->shape.rank);
    node *signal = from_onnx_signal(tracer, x);

    /* An empty signal has an empty spectrum. */
    if (!is_one_sided && !ctx->inputs[LENGTH] && dim_is(x->shape.axes[along], 0)) {
        shape spectrum = signal->shape;
        shape_append(&spectrum, fixed(2));
        return reshaped(tracer, x, spectrum);
    }

    if (is_one_sided && !is_inverse)
        return as_pairs(tracer, one_sided_spectrum(tracer, signal, length, along));
    const char *inverse = is_one_sided ? "irfft" : "ifft";
    operation op = OP_WITH(is_inverse ? inverse : "fft", {"n", length}, {"axis", tn_i64(along)});
    return to_onnx_signal(tracer, call(tracer, op, NODES(signal)));
}

/* fft(frame(signal) * window) */
static node *lower_stft(lowering *ctx) {
    enum { SIGNAL, STEP, WINDOW, LENGTH };
    trace *tracer = ctx->tracer;
    node *signal = ctx->inputs[SIGNAL];
    node *window = ctx->inputs[WINDOW];
    if (signal->shape.rank != 2)
        signal = from_onnx_signal(tracer, signal);

    dim whole = length_from_end(window ? &window->shape : &signal->shape, 0);
    int64_t length = ctx->inputs[LENGTH] ? integer_in(tracer, ctx->inputs[LENGTH]) : specialize(whole);
    operation framing = OP_WITH("frame", {"frame_length", tn_i64(length)},
                                {"hop_length", tn_i64(integer_in(tracer, ctx->inputs[STEP]))});
    node *frames = last_axes_swapped(tracer, call(tracer, framing, NODES(signal)));

    if (window) {
        node *column = reshaped(tracer, window, SHAPE(fixed(length), fixed(1)));
        frames = from_onnx_signal(tracer, binary(tracer, "mul", to_onnx_signal(tracer, frames), column));
    }

    if (integer_attribute(ctx->source, "onesided", 1))
        return as_pairs(tracer, one_sided_spectrum(tracer, frames, tn_none(), frames->shape.rank - 1));
    return as_pairs(tracer, unary(tracer, "fft", frames));
}

const onnx_op signal_ops[] = {
    {"DFT",
     17,
     lower_dft,
     {"fft", "rfft"},
     .attributes = "axis inverse onesided",
     .shape_inputs = BIT(1) | BIT(2)},
    {"STFT",
     17,
     lower_stft,
     {"fft", "rfft", "frame", "mul"},
     .attributes = "onesided",
     .shape_inputs = BIT(1) | BIT(3)},
    {0},
};
