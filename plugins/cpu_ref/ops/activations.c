/* relu:       y = max(x, 0)
 * leaky_relu: y = x < 0 ? alpha x : x, with the product rounded to f32 unless x is f64
 * elu:        y = x < 0 ? alpha (exp(x) - 1) : x
 * gelu:       y = x cdf(x), as in engine/activation.h */
#include "../engine/activation.h"

static tn_status relu(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        if (tn_dtype_is_float(y->dtype)) {
            tn_store_float(element(y, p), y->dtype, maximum(tn_load_float(element(x, p), x->dtype), 0));
        } else {
            int64_t value = tn_load_integer(element(x, p), x->dtype);
            tn_store_integer(element(y, p), y->dtype, value > 0 ? value : 0);
        }
    }
    return TN_OK;
}

static tn_status leaky_relu(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    double alpha = call->params[TN_LEAKY_RELU_ALPHA].f;

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        double value = tn_load_float(element(x, p), x->dtype);
        if (value < 0)
            value = tn_round_float(alpha * value, y->dtype == TN_F64 ? TN_F64 : TN_F32);
        tn_store_float(element(y, p), y->dtype, value);
    }
    return TN_OK;
}

static tn_status elu(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        double value = tn_load_float(element(x, p), x->dtype);
        if (value < 0)
            value = call->params[TN_ELU_ALPHA].f * expm1(value);
        tn_store_float(element(y, p), y->dtype, value);
    }
    return TN_OK;
}

static tn_status run_gelu(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];

    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        tn_store_float(element(y, p), y->dtype,
                       activate(call->params, tn_load_float(element(x, p), x->dtype)));
    return TN_OK;
}

REF_KERNEL(relu, .dtypes = TN_DTYPES(TN_I8, TN_I32, TN_I64, TN_FLOATS), .run = relu);
REF_KERNEL(leaky_relu, .dtypes = TN_DTYPES(TN_FLOATS), .run = leaky_relu);
REF_KERNEL(gelu, .dtypes = TN_DTYPES(TN_FLOATS), .run = run_gelu);
REF_KERNEL(elu, .dtypes = TN_DTYPES(TN_FLOATS), .run = elu);
