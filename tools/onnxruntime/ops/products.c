#include <math.h>

#include "onnx_op.h"

/* A batch by one matrix is one product of two matrices, which is the first thing that any backend has. */
static term *trace_matmul(site *at) {
    term *a = at->inputs[0], *b = at->inputs[1], *a_zero_point = at->inputs[2];
    const shape *from = &a->shape;
    bool shares_b = from->rank > 2 && b->shape.rank == 2 && length_from_end(from, 0) == b->shape.axes[0];
    if (!shares_b || (a_zero_point && elements_in(a_zero_point) != 1))
        return trace_directly(at);
    at->inputs[0] = reshaped(at->tracer, a, SHAPE(count_between(from, 0, from->rank - 1), b->shape.axes[0]));
    shape to = *from;
    to.axes[to.rank - 1] = b->shape.axes[1];
    return reshaped(at->tracer, trace_directly(at), to);
}

static term *gemm_factor(const site *at, int32_t input, const char *transposes) {
    term *factor = at->inputs[input];
    if (factor->shape.rank != 2)
        invalid("a factor is %s, and must be a matrix", SHAPE_TEXT(&factor->shape));
    return integer_attribute(at->node, transposes, 0) ? last_axes_swapped(at->tracer, factor) : factor;
}

static term *times(trace *tracer, term *x, double factor) {
    return factor == 1 ? x : with_number(tracer, "mul", x, factor);
}

static term *trace_gemm(site *at) {
    trace *tracer = at->tracer;
    term *product = binary(tracer, "matmul", gemm_factor(at, 0, "transA"), gemm_factor(at, 1, "transB"));
    product = times(tracer, product, real_attribute(at->node, "alpha", 1));
    term *c = at->inputs[2];
    double beta = real_attribute(at->node, "beta", 1);
    if (!c || beta == 0)
        return product;
    if (!broadcasts_to(&c->shape, &product->shape))
        invalid("C is %s, and does not broadcast to %s", SHAPE_TEXT(&c->shape), SHAPE_TEXT(&product->shape));
    return binary(tracer, "add", product, times(tracer, c, beta));
}

static bool is_scaled_gemm(const node *tested) {
    return real_attribute(tested, "alpha", 1) != 1 || real_attribute(tested, "beta", 1) != 1;
}

static const char *unless_float_or_unscaled(const node *tested) {
    return is_scaled_gemm(tested) ? unless_float(tested) : NULL;
}

static bool unless_one_linear_call(const engine *tenon, const node *tested) {
    return is_scaled_gemm(tested) ||
           (input_of(tested, 2) && !same_backend_has(tenon, "matmul", "linear", tested->inputs[0]->dtype));
}

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEY_COUNTS };

static const int64_t heads_before_sequence[] = {0, 2, 1, 3};

/* From [batch, sequence, heads * width]. */
static term *split_into_heads(const site *at, term *x, const char *attribute_name) {
    if (x->shape.rank != 3)
        return x;
    int64_t heads = integer_attribute(at->node, attribute_name, 0);
    if (heads < 1)
        invalid("an input is %s, so %s is needed", SHAPE_TEXT(&x->shape), attribute_name);
    shape split = SHAPE(x->shape.axes[0], x->shape.axes[1], heads, x->shape.axes[2] / heads);
    return transposed(at->tracer, reshaped(at->tracer, x, split), heads_before_sequence);
}

static term *merge_heads(trace *tracer, term *y) {
    const int64_t *axes = y->shape.axes;
    return reshaped(tracer, transposed(tracer, y, heads_before_sequence),
                    SHAPE(axes[0], axes[2], axes[1] * axes[3]));
}

/* From opset 24 on, a mask hides the keys that it does not reach. */
static term *mask_for_all_keys(const site *at, int64_t keys) {
    term *mask = at->inputs[MASK];
    if (!mask || mask->shape.rank == 0)
        return mask;
    int64_t length = length_from_end(&mask->shape, 0);
    if (length >= keys || (length == 1 && at->node->version < 24))
        return mask;
    shape rest = mask->shape;
    rest.axes[rest.rank - 1] = keys - length;
    term *hidden = known_scalar(at->tracer, mask->dtype, mask->dtype == TN_BOOL ? 0 : -INFINITY);
    return joined(at->tracer, TERMS(mask, expanded(at->tracer, hidden, rest)), -1);
}

static term *trace_attention(site *at) {
    term **inputs = at->inputs;
    term *q = split_into_heads(at, inputs[Q], "q_num_heads");
    term *k = split_into_heads(at, inputs[K], "kv_num_heads");
    term *v = split_into_heads(at, inputs[V], "kv_num_heads");
    int64_t keys = length_from_end(&k->shape, 1);
    if (inputs[PAST_KEY])
        keys += length_from_end(&inputs[PAST_KEY]->shape, 1);
    operation op = WITH("attention", {"is_causal", attribute_value(at->node, "is_causal")},
                        {"scale", attribute_value(at->node, "scale")});
    call_for_outputs(at->tracer, op,
                     TERMS(q, k, v, mask_for_all_keys(at, keys), inputs[PAST_KEY], inputs[PAST_VALUE]),
                     at->outputs, wanted_outputs(at->node));
    return inputs[Q]->shape.rank == 3 ? merge_heads(at->tracer, at->outputs[0]) : at->outputs[0];
}

static const char *unless_plain_attention(const node *tested) {
    tn_dtype dtype = tested->inputs[Q]->dtype;
    const value *mask = input_of(tested, MASK);
    enum { SCORES_OUTPUT = 3 };
    if (output_of(tested, SCORES_OUTPUT))
        return "it has an output of the scores";
    if (real_attribute(tested, "softcap", 0) != 0)
        return "it has a softcap";
    if (input_of(tested, KEY_COUNTS))
        return "it has nonpad_kv_seqlen";
    if (integer_attribute(tested, "left_window_size", -1) != -1 ||
        integer_attribute(tested, "right_window_size", -1) != -1)
        return "it has a window";
    if (tested->inputs[V]->dtype != dtype || (mask && mask->dtype != TN_BOOL && mask->dtype != dtype))
        return "its inputs differ in dtype";
    return NULL;
}

const onnx_op product_ops[] = {
    {"Attention",
     23,
     trace_attention,
     {"attention"},
     .attributes = "is_causal scale q_num_heads kv_num_heads softmax_precision softcap qk_matmul_output_mode "
                   "left_window_size right_window_size",
     .objection = unless_plain_attention},
    {"Gemm",
     7,
     trace_gemm,
     {"matmul", "add", "mul"},
     .attributes = "alpha beta transA transB",
     .objection = unless_float_or_unscaled,
     .rounds_often = unless_one_linear_call},
    {"MatMul", 1, trace_matmul, .kernels = {"matmul"}},
    {"MatMulInteger", 10, trace_matmul, .kernels = {"matmul_integer"}},
    {0},
};
