/* frame and frame_grad. */
#include "../engine/ref.h"

/* Where the axes are. The signal is [rest..., N] or [N, rest...], and the frames [rest..., L, F] or
 * [F, L, rest...]. */
typedef struct framing {
    const tn_tensor *signal, *frames;
    bool last;
    int64_t length, hop, frame_count, sample_count, rest_count;
} framing;

static framing framing_of(const tn_call *call, const tn_tensor *signal, const tn_tensor *frames) {
    bool last = call->params[TN_FRAME_AXIS].i == -1;
    return (framing){
        .signal = signal,
        .frames = frames,
        .last = last,
        .length = call->params[TN_FRAME_LENGTH].i,
        .hop = call->params[TN_FRAME_HOP].i,
        .frame_count = frames->shape[last ? frames->rank - 1 : 0],
        .sample_count = signal->shape[last ? signal->rank - 1 : 0],
        .rest_count =
            last ? count_within(signal, 0, signal->rank - 1) : count_within(signal, 1, signal->rank),
    };
}

static char *sample(const framing *in, int64_t rest, int64_t n) {
    return element(in->signal, in->last ? rest * in->sample_count + n : n * in->rest_count + rest);
}

static char *entry(const framing *in, int64_t rest, int64_t f, int64_t l) {
    return element(in->frames, in->last ? (rest * in->length + l) * in->frame_count + f
                                        : (f * in->length + l) * in->rest_count + rest);
}

static tn_status frame(const tn_call *call) {
    framing in = framing_of(call, call->inputs[0], call->outputs[0]);
    for (int64_t rest = 0; rest < in.rest_count; rest++)
        for (int64_t l = 0; l < in.length; l++)
            for (int64_t f = 0; f < in.frame_count; f++)
                memcpy(entry(&in, rest, f, l), sample(&in, rest, f * in.hop + l),
                       (size_t)tn_dtype_size(in.signal->dtype));
    return TN_OK;
}

/* The sum, in rising f, of the entries that frame would copy from sample n. */
static double gather(const framing *in, int64_t rest, int64_t n, int part) {
    tn_dtype dtype = in->frames->dtype;
    double sum = 0;
    int64_t first = n < in->length ? 0 : (n - in->length) / in->hop + 1;
    for (int64_t f = first; f < in->frame_count && f * in->hop <= n; f++) {
        double term = load_part(entry(in, rest, f, n - f * in->hop), dtype, part);
        sum = tn_dtype_real(dtype) == TN_F64 ? sum + term : (float)sum + (float)term;
    }
    return sum;
}

static tn_status frame_grad(const tn_call *call) {
    framing in = framing_of(call, call->outputs[0], call->inputs[0]);
    tn_dtype dtype = in.signal->dtype;
    for (int64_t rest = 0; rest < in.rest_count; rest++)
        for (int64_t n = 0; n < in.sample_count; n++)
            for (int part = 0; part < part_count(dtype); part++)
                store_part(sample(&in, rest, n), dtype, part, gather(&in, rest, n, part));
    return TN_OK;
}

REF_KERNEL(frame, .dtypes = TN_DTYPES(TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES), .run = frame);
REF_KERNEL(frame_grad, .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES), .run = frame_grad);
