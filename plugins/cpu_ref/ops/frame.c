/* frame:      y[f, l] = x[f hop + l]
 * frame_grad: dx[n] = the sum of dy[f, l] over all f hop + l = n */
#include "../engine/ref.h"

/* Where the axes are. The signal is [rest..., N] or [N, rest...], and the frames [rest..., L, F] or
 * [F, L, rest...]. */
typedef struct framing {
    const tn_tensor *signal, *frames;
    bool axis_is_last;
    int64_t length, hop, frame_count, sample_count, rest_count;
} framing;

static framing framing_of(const tn_call *call, const tn_tensor *signal, const tn_tensor *frames) {
    framing axes = {
        .signal = signal,
        .frames = frames,
        .axis_is_last = call->params[TN_FRAME_AXIS].i == -1,
        .length = call->params[TN_FRAME_LENGTH].i,
        .hop = call->params[TN_FRAME_HOP].i,
    };

    if (axes.axis_is_last) {
        axes.frame_count = frames->shape[frames->rank - 1];
        axes.sample_count = signal->shape[signal->rank - 1];
        axes.rest_count = count_within(signal, 0, signal->rank - 1);
    } else {
        axes.frame_count = frames->shape[0];
        axes.sample_count = signal->shape[0];
        axes.rest_count = count_within(signal, 1, signal->rank);
    }
    return axes;
}

/* Sample n of the signal. */
static char *sample(const framing *axes, int64_t rest, int64_t n) {
    if (axes->axis_is_last)
        return element(axes->signal, rest * axes->sample_count + n);
    return element(axes->signal, n * axes->rest_count + rest);
}

/* Entry l of frame f. */
static char *entry(const framing *axes, int64_t rest, int64_t f, int64_t l) {
    if (axes->axis_is_last)
        return element(axes->frames, (rest * axes->length + l) * axes->frame_count + f);
    return element(axes->frames, (f * axes->length + l) * axes->rest_count + rest);
}

static tn_status frame(const tn_call *call) {
    framing axes = framing_of(call, call->inputs[0], call->outputs[0]);
    for (int64_t rest = 0; rest < axes.rest_count; rest++)
        for (int64_t l = 0; l < axes.length; l++)
            for (int64_t f = 0; f < axes.frame_count; f++)
                memcpy(entry(&axes, rest, f, l), sample(&axes, rest, f * axes.hop + l),
                       (size_t)tn_dtype_size(axes.signal->dtype));
    return TN_OK;
}

/* The sum, in rising f, of the entries that frame would copy from sample n. It is in f32 unless the dtype has
 * f64 parts. */
static double overlap_add(const framing *axes, int64_t rest, int64_t n, int part) {
    tn_dtype dtype = axes->frames->dtype;
    double sum = 0;
    int64_t first_frame = n < axes->length ? 0 : (n - axes->length) / axes->hop + 1;
    for (int64_t f = first_frame; f < axes->frame_count && f * axes->hop <= n; f++) {
        double term = load_part(entry(axes, rest, f, n - f * axes->hop), dtype, part);
        if (tn_dtype_real(dtype) == TN_F64)
            sum += term;
        else
            sum = (float)sum + (float)term;
    }
    return sum;
}

static tn_status frame_grad(const tn_call *call) {
    framing axes = framing_of(call, call->outputs[0], call->inputs[0]);
    tn_dtype dtype = axes.signal->dtype;
    for (int64_t rest = 0; rest < axes.rest_count; rest++)
        for (int64_t n = 0; n < axes.sample_count; n++)
            for (int part = 0; part < part_count(dtype); part++)
                store_part(sample(&axes, rest, n), dtype, part, overlap_add(&axes, rest, n, part));
    return TN_OK;
}

REF_KERNEL(frame, .dtypes = EVERY_DTYPE, .run = frame);
REF_KERNEL(frame_grad, .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES), .run = frame_grad);
