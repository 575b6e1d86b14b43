/* pad: y[i] = x[i - before] on each axis, after negative pads have cropped x. Outside x, y has the constant,
 * or an element that the mode chooses. For x = a b c, with two more at each end:
 *
 *     edge:    a a | a b c | c c
 *     wrap:    b c | a b c | a b
 *     reflect: c b | a b c | b a */
#include "../engine/ref.h"

enum { IN_CONSTANT_BORDER = -1 };

/* A negative pad crops. */
static int64_t cropped_by(int64_t pad) {
    return pad < 0 ? -pad : 0;
}

/* The remainder that is never negative. */
static int64_t modulo(int64_t i, int64_t period) {
    return (i % period + period) % period;
}

/* Brings a coordinate outside [0, length) inside, by the edge, wrap or reflect mode. */
static int64_t fold(int64_t i, int64_t length, int64_t mode) {
    if (mode == TN_PAD_EDGE || length == 1)
        return i < 0 ? 0 : length - 1;
    if (mode == TN_PAD_WRAP)
        return modulo(i, length);

    int64_t period = 2 * (length - 1);
    int64_t phase = modulo(i, period);
    return phase < length ? phase : period - phase;
}

/* The input coordinate that an output coordinate copies, or IN_CONSTANT_BORDER. */
static int64_t source_of(int64_t coordinate, int64_t length, int64_t before, int64_t after, int64_t mode) {
    int64_t first = cropped_by(before);
    int64_t kept = length - first - cropped_by(after);
    int64_t i = coordinate - (before + first);
    if (i >= 0 && i < kept)
        return first + i;
    if (mode == TN_PAD_CONSTANT)
        return IN_CONSTANT_BORDER;
    return first + fold(i, kept, mode);
}

/* What a position of the output copies: an element of x, or `constant`. */
static const void *source_element(const tn_call *call, int64_t position, const void *constant) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    const int64_t *pads = call->params[TN_PAD_PADS].list;
    int64_t mode = call->params[TN_PAD_MODE].i;

    int64_t offset = 0;
    for (int32_t axis = y->rank - 1; axis >= 0; axis--) {
        int64_t coordinate = take_coordinate(&position, y->shape[axis]);
        int64_t source = source_of(coordinate, x->shape[axis], pads[axis], pads[y->rank + axis], mode);
        if (source == IN_CONSTANT_BORDER)
            return constant;
        offset += offset_along(x, axis, source);
    }
    return (const char *)x->data + offset;
}

static tn_status pad(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    const uint64_t attribute[2] = {call->params[TN_PAD_VALUE].u, 0};
    const void *constant = call->inputs[2] ? call->inputs[2]->data : attribute;
    int64_t count = tn_tensor_count(y);

    for (int64_t p = 0; p < count; p++)
        memcpy(element(y, p), source_element(call, p, constant), (size_t)tn_dtype_size(y->dtype));
    return TN_OK;
}

REF_KERNEL(pad, .dtypes = EVERY_DTYPE, .run = pad);
