/* qlinear_add, qlinear_mul: c = quantize_linear(dequantize_linear(a) OP dequantize_linear(b)), all in f32
 * look_up:                  y = table[x - the lowest value of x's dtype] */
#include "../engine/ref.h"

enum { A, A_SCALE, A_ZERO_POINT, B, B_SCALE, B_ZERO_POINT, C_SCALE, C_ZERO_POINT };

/* An absent input gives 0. */
static float scalar_of(const tn_tensor *input) {
    return input ? (float)load_number(input->data, input->dtype) : 0;
}

/* The scale and the zero point follow the input. */
static float dequantized(const tn_call *call, int input, int64_t position) {
    const tn_tensor *const *given = call->inputs + input;
    float value =
        (float)load_number(broadcast_element(given[A], call->outputs[0], position), given[A]->dtype);
    return (value - scalar_of(given[A_ZERO_POINT])) * scalar_of(given[A_SCALE]);
}

/* The kernel's data is the operator's symbol. */
static tn_status qlinear(const tn_call *call) {
    const tn_tensor *c = call->outputs[0];
    const int64_t zero_point = (int64_t)scalar_of(call->inputs[C_ZERO_POINT]);

    for (int64_t p = 0, count = tn_tensor_count(c); p < count; p++) {
        float a = dequantized(call, A, p), b = dequantized(call, B, p);
        float result = *(const char *)call->kernel_data == '+' ? a + b : a * b;
        float steps = result / scalar_of(call->inputs[C_SCALE]);
        tn_store_integer(element(c, p), c->dtype, quantized_steps(steps, zero_point, c->dtype));
    }
    return TN_OK;
}

static tn_status look_up(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *table = call->inputs[1], *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++)
        *element(y, p) = *element(table, tn_load_integer(element(x, p), x->dtype) - tn_integer_min(x->dtype));
    return TN_OK;
}

REF_KERNEL(qlinear_add, .dtypes = TN_DTYPES(TN_U8, TN_I8), .run = qlinear, .data = "+");
REF_KERNEL(qlinear_mul, .dtypes = TN_DTYPES(TN_U8, TN_I8), .run = qlinear, .data = "*");
REF_KERNEL(look_up, .dtypes = TN_DTYPES(TN_U8, TN_I8), .run = look_up);
