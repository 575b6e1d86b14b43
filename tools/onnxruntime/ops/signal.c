/* Fourier transforms. ONNX has a last axis of one real number, or of the two parts of a complex one. */
#include "onnx_op.h"

static term *signal_in(trace *tracer, term *x) {
    int64_t parts = length_from_end(&x->shape, 0);
    if (x->shape.rank < 2 || (parts != 1 && parts != 2))
        invalid("the signal is %s; it needs a last axis of 1 or 2 after its own", SHAPE_TEXT(&x->shape));
    if (parts == 2)
        return as_complex(tracer, x);
    return reshaped(tracer, x, shape_from(x->shape.axes, x->shape.rank - 1));
}

static term *with_last_axis(trace *tracer, term *x) {
    if (tn_dtype_is_complex(x->dtype))
        return as_pairs(tracer, x);
    shape to = x->shape;
    shape_append(&to, 1);
    return reshaped(tracer, x, to);
}

/* ONNX Runtime also gives one side of a complex signal's spectrum. */
static term *one_side(trace *tracer, term *signal, tn_value length, int32_t axis) {
    bool is_complex = tn_dtype_is_complex(signal->dtype);
    term *spectrum =
        call(tracer, WITH(is_complex ? "fft" : "rfft", {"n", length}, {"axis", tn_i64(axis)}), TERMS(signal));
    return is_complex ? part_along(tracer, spectrum, axis, 0, spectrum->shape.axes[axis] / 2 + 1) : spectrum;
}

static term *trace_dft(site *at) {
    trace *tracer = at->tracer;
    bool is_inverse = integer_attribute(at->node, "inverse", 0);
    bool is_one_sided = integer_attribute(at->node, "onesided", 0);
    int64_t axis = integer_attribute(at->node, "axis", at->node->version < 20 ? 1 : -2);
    if (at->inputs[2])
        axis = integer_in(tracer, at->inputs[2]);
    tn_value length = at->inputs[1] ? tn_i64(integer_in(tracer, at->inputs[1])) : tn_none();
    int32_t along = checked_axis(axis, at->inputs[0]->shape.rank);
    term *signal = signal_in(tracer, at->inputs[0]);
    if (!is_one_sided && !at->inputs[1] && at->inputs[0]->shape.axes[along] == 0) {
        shape spectrum = signal->shape;
        shape_append(&spectrum, 2);
        return reshaped(tracer, at->inputs[0], spectrum);
    }
    if (is_one_sided && !is_inverse)
        return as_pairs(tracer, one_side(tracer, signal, length, along));
    const char *inverse = is_one_sided ? "irfft" : "ifft";
    operation op = WITH(is_inverse ? inverse : "fft", {"n", length}, {"axis", tn_i64(along)});
    return with_last_axis(tracer, call(tracer, op, TERMS(signal)));
}

static term *trace_stft(site *at) {
    enum { SIGNAL, STEP, WINDOW, LENGTH };
    trace *tracer = at->tracer;
    term *signal = at->inputs[SIGNAL], *window = at->inputs[WINDOW];
    if (signal->shape.rank != 2)
        signal = signal_in(tracer, signal);
    int64_t length = length_from_end(window ? &window->shape : &signal->shape, 0);
    if (at->inputs[LENGTH])
        length = integer_in(tracer, at->inputs[LENGTH]);
    operation framing = WITH("frame", {"frame_length", tn_i64(length)},
                             {"hop_length", tn_i64(integer_in(tracer, at->inputs[STEP]))});
    term *frames = last_axes_swapped(tracer, call(tracer, framing, TERMS(signal)));
    if (window) {
        term *column = reshaped(tracer, window, SHAPE(length, 1));
        frames = signal_in(tracer, binary(tracer, "mul", with_last_axis(tracer, frames), column));
    }
    if (integer_attribute(at->node, "onesided", 1))
        return as_pairs(tracer, one_side(tracer, frames, tn_none(), frames->shape.rank - 1));
    return as_pairs(tracer, unary(tracer, "fft", frames));
}

const onnx_op signal_ops[] = {
    {"DFT",
     17,
     trace_dft,
     {"fft", "rfft"},
     .attributes = "axis inverse onesided",
     .shape_inputs = BIT(1) | BIT(2)},
    {"STFT",
     17,
     trace_stft,
     {"fft", "rfft", "frame", "mul"},
     .attributes = "onesided",
     .shape_inputs = BIT(1) | BIT(3)},
    {0},
};
