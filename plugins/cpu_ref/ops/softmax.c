/* For each line along the axis, with max its maximum:
 *
 * softmax:     y = exp(x - max) / sum(exp(x - max))
 * log_softmax: y = x - max - log(sum(exp(x - max))) */
#include "../engine/ref.h"

static void normalise_line(const tn_call *call, int64_t line, bool is_logarithm) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int32_t axis = (int32_t)call->params[TN_SOFTMAX_AXIS].i;
    const char *source = line_element(x, axis, line, 0);
    char *target = line_element(y, axis, line, 0);

    double max = -INFINITY;
    for (int64_t i = 0; i < x->shape[axis]; i++)
        max = maximum(max, tn_load_float(source + offset_along(x, axis, i), x->dtype));

    /* The terms that equal 1 are summed apart, so that log1p keeps the digits of a log-probability near 0. */
    long double maxima = 0, others = 0;
    for (int64_t i = 0; i < x->shape[axis]; i++) {
        double shifted = tn_load_float(source + offset_along(x, axis, i), x->dtype) - max;
        if (shifted == 0)
            maxima += 1;
        else
            others += exp(shifted);
    }
    double sum = (double)(maxima + others);
    double log_sum = log1p((double)(maxima - 1 + others));

    for (int64_t i = 0; i < x->shape[axis]; i++) {
        double shifted = tn_load_float(source + offset_along(x, axis, i), x->dtype) - max;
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
