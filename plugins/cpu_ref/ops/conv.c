/* conv and conv_integer, in double:
 *
 *     y[n, m, window] = activation(sum over c, tap of x[n, g C + c, position] w[m, c, tap]
 *                                  + bias[m] + residual[n, m, window])
 *     position = window * stride + tap * dilation - pad
 *
 * conv_integer first subtracts the zero points, so that a pad counts as x's zero point. Its sums are exact,
 * and then wrap to 32 bits.
 *
 * Filter m is in group g, and a group has C channels. The workspace holds w transposed, a sum for each
 * filter, and one row of the im2col matrix: the patch of x that one window covers. */
#include "../engine/activation.h"
#include "../engine/window.h"

enum { X, W, BIAS, RESIDUAL };
enum { X_ZERO_POINT = W + 1, W_ZERO_POINT, SCALE, Y_ZERO_POINT, INTEGER_BIAS };

/* An input with one element or one for each filter. An absent input gives 0. */
static double for_filter(const tn_tensor *input, int64_t filter) {
    if (!input)
        return 0;
    return load_number(element(input, tn_tensor_count(input) > 1 ? filter : 0), input->dtype);
}

static bool is_quantized(const tn_call *call) {
    return tn_dtype_is_integer(call->inputs[X]->dtype);
}

static double zero_point(const tn_call *call, int input, int64_t filter) {
    return is_quantized(call) ? for_filter(call->inputs[input], filter) : 0;
}

/* patch[channel, tap], with zeros for the pads. */
static void load_patch(const tn_call *call, int64_t image, int64_t window, double *patch) {
    const tn_tensor *x = call->inputs[X];
    const double zero = zero_point(call, X_ZERO_POINT, 0);
    for (int64_t tap = 0, taps = tap_count(call); tap < taps; tap++) {
        int64_t offset;
        bool is_inside = locate_tap(call, window, tap, &offset);
        offset += offset_along(x, 0, image);
        for (int64_t channel = 0; channel < x->shape[1]; channel++) {
            double value = 0;
            if (is_inside)
                value = load_number((const char *)x->data + offset + offset_along(x, 1, channel), x->dtype) -
                        zero;
            patch[channel * taps + tap] = value;
        }
    }
}

/* The residual is the input after the bias. */
static void float_epilogue(const tn_call *call, int bias, int64_t filter, int64_t position, double sum) {
    const tn_tensor *y = call->outputs[0];
    sum += for_filter(call->inputs[bias], filter);
    sum += broadcast_float(call->inputs[bias + 1], y, position, 0);
    tn_store_float(element(y, position), y->dtype, activate(&call->params[TN_CONV_ACTIVATION], sum));
}

/* For an 8-bit y, each step is rounded to f32. */
static void integer_epilogue(const tn_call *call, int64_t filter, int64_t position, double exact) {
    const tn_tensor *y = call->outputs[0], *bias = call->inputs[INTEGER_BIAS];
    const bool adds_bias_first = bias && bias->dtype == TN_I32;
    const int32_t sum =
        (int32_t)(uint32_t)(int64_t)(adds_bias_first ? exact + for_filter(bias, filter) : exact);
    const float scaled = (float)sum * (float)for_filter(call->inputs[SCALE], filter);

    if (y->dtype == TN_I32) {
        tn_store_integer(element(y, position), TN_I32, sum);
    } else if (y->dtype == TN_F32) {
        float_epilogue(call, INTEGER_BIAS, filter, position, scaled);
    } else {
        float steps = adds_bias_first ? scaled : scaled + (float)for_filter(bias, filter);
        int64_t zero = (int64_t)zero_point(call, Y_ZERO_POINT, 0);
        tn_store_integer(element(y, position), y->dtype, quantized_steps(steps, zero, y->dtype));
    }
}

static void epilogue(const tn_call *call, int64_t filter, int64_t position, double sum) {
    if (is_quantized(call))
        integer_epilogue(call, filter, position, sum);
    else
        float_epilogue(call, BIAS, filter, position, sum);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    int64_t patch = call->inputs[X]->shape[1] * tap_count(call);
    prepared->workspace_size =
        (uint64_t)(tn_tensor_count(call->inputs[W]) + call->inputs[W]->shape[0] + patch) * sizeof(double);
    return TN_OK;
}

/* Each sum takes its terms in order. The filters are the inner loop, since their sums do not wait for each
 * other.
 */
static void sum_group(const double *patch, const double *weights, int64_t depth, int64_t filters,
                      int64_t stride, double *sums) {
    for (int64_t filter = 0; filter < filters; filter++)
        sums[filter] = 0;
    for (int64_t i = 0; i < depth; i++)
        for (int64_t filter = 0; filter < filters; filter++)
            sums[filter] += patch[i] * weights[i * stride + filter];
}

static tn_status conv(const tn_call *call) {
    const tn_tensor *w = call->inputs[W];
    const tn_tensor *y = call->outputs[0];
    int64_t filters = w->shape[0];
    int64_t depth = count_within(w, 1, w->rank);
    int64_t filters_in_group = filters / call->params[TN_CONV_GROUPS].i;
    int64_t windows = count_within(y, FIRST_SPATIAL_AXIS, y->rank);

    double *weights = call->workspace;
    double *sums = weights + filters * depth;
    double *patch = sums + filters;
    for (int64_t filter = 0; filter < filters; filter++)
        for (int64_t i = 0; i < depth; i++)
            weights[i * filters + filter] = load_number(element(w, filter * depth + i), w->dtype) -
                                            zero_point(call, W_ZERO_POINT, filter);

    for (int64_t image = 0; image < y->shape[0]; image++)
        for (int64_t window = 0; window < windows; window++) {
            load_patch(call, image, window, patch);
            for (int64_t first = 0, group = 0; first < filters; first += filters_in_group, group++)
                sum_group(patch + group * depth, weights + first, depth, filters_in_group, filters,
                          sums + first);
            for (int64_t filter = 0; filter < filters; filter++)
                epilogue(call, filter, (image * filters + filter) * windows + window, sums[filter]);
        }
    return TN_OK;
}

REF_KERNEL_OF_VERSION(conv, 3, .dtypes = TN_DTYPES(TN_FLOATS), .prepare = prepare, .run = conv);
REF_KERNEL(conv_integer, .dtypes = TN_DTYPES(TN_U8, TN_I8), .prepare = prepare, .run = conv);
