/* softmax and log_softmax. */
#include "../engine/ref.h"

static void normalise_line(const tn_call *call, int64_t line, bool is_logarithm) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_SOFTMAX_AXIS].i;
    const char *source = line_element(x, axis, line, 0);
    char *target = line_element(y, axis, line, 0);
    double largest = -INFINITY;
    for (int64_t i = 0; i < x->shape[axis]; i++)
        largest = maximum(largest, tn_load_float(source + offset_along(x, axis, i), x->dtype));
    /* The maxima are counted apart, so that a log-probability near 0 keeps its digits. */
    long double maxima = 0, others = 0;
    for (int64_t i = 0; i < x->shape[axis]; i++) {
        double shifted = tn_load_float(source + offset_along(x, axis, i), x->dtype) - largest;
        if (shifted == 0)
            maxima += 1;
        else
            others += exp(shifted);
    }
    double sum = (double)(maxima + others), log_sum = log1p((double)(maxima - 1 + others));
    for (int64_t i = 0; i < x->shape[axis]; i++) {
        double shifted = tn_load_float(source + offset_along(x, axis, i), x->dtype) - largest;
        tn_store_float(target + offset_along(y, axis, i), y->dtype,
                       is_logarithm ? shifted - log_sum : exp(shifted) / sum);
    }
}

static tn_status softmax(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const bool *is_logarithm = call->kernel_data;
    int64_t lines = tn_tensor_count(x) / x->shape[call->params[TN_SOFTMAX_AXIS].i];
    for (int64_t line = 0; line < lines; line++)
        normalise_line(call, line, *is_logarithm);
    return TN_OK;
}

REF_KERNEL(softmax, .dtypes = TN_DTYPES(TN_FLOATS), .run = softmax, .data = &(const bool){false});
REF_KERNEL(log_softmax, .dtypes = TN_DTYPES(TN_FLOATS), .run = softmax, .data = &(const bool){true});
