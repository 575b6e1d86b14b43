/* Keeps a quantised network in 8 bits. With Q for quantize_linear and D for dequantize_linear:
 *
 *     Q(f(D(x)))                     ->  look_up(x, table), or x, for any elementwise f of x alone
 *     Q(D(a) + D(b)), Q(D(a) * D(b)) ->  qlinear_add(a, b), qlinear_mul(a, b)
 *     Q(conv_integer(x, w, scale))   ->  conv_integer(x, w, scale / y_scale, y_zero_point)
 *     Q(clip(v)), Q(relu(v))         ->  clip(Q(v))
 *     Q(move(v))                     ->  move(Q(v))
 *
 * A move is a view, a concat, a pad, a max_pool or a nearest resize. The last two rules apply only where they
 * lead to one of the first three. Only the third rule changes any rounding. */
#include <string.h>

#include <tenon/kernel/convert.h>

#include "graph/ir/precompute.h"
#include "quantized.h"

/* The patterns are short. This bounds the search through an expression with shared parts. */
enum { MAX_DEPTH = 12, MAX_VISITS = 64 };

static bool is_call_among(const node *x, const char *const *names) {
    while (*names && !is_call(x, *names))
        names++;
    return *names;
}

/* Q(v), as the root has it. */
static node *quantized(trace *tracer, const node *root, node *v) {
    return call(tracer, root->call.op, NODES(v, root->operands[SCALE], operand_of(root, ZERO_POINT)));
}

static double zero_point_of(const node *root) {
    return operand_of(root, ZERO_POINT) ? scalar_value(root->operands[ZERO_POINT]) : 0;
}

/* ---- Tables ---- */

static bool is_elementwise(const node *x) {
    static const char *const names[] = {"abs",      "add",        "clip", "dequantize_linear",
                                        "div",      "elu",        "erf",  "exp",
                                        "gelu",     "leaky_relu", "less", "log",
                                        "look_up",  "max",        "min",  "mul",
                                        "neg",      "pow",        "relu", "sigmoid",
                                        "softplus", "sqrt",       "sub",  "tanh",
                                        "where",    NULL};
    return is_call_among(x, names) && attr_of(x, "bits").i != 4 && attr_of(x, "block_size").i == 0;
}

/* Whether x is an elementwise function of folded scalars and of one 8-bit tensor, `*source`. */
static bool is_function_of_bytes(node *x, node **source, int *visits_left) {
    if (!x || is_folded_scalar(x))
        return true;
    if (--*visits_left < 0)
        return false;

    x = skip_aliases(x);
    if (is_call(x, "look_up") && x->operands[1]->kind == FOLDED)
        return is_function_of_bytes(x->operands[0], source, visits_left);
    if (x->dtype == TN_I8 || x->dtype == TN_U8) {
        *source = *source ? *source : x;
        return *source == x;
    }

    bool is_function = is_elementwise(x);
    for (int32_t i = 0; is_function && i < x->operand_count; i++)
        is_function = is_function_of_bytes(x->operands[i], source, visits_left);
    return is_function;
}

static node *by_table(trace *tracer, const node *root, node *v) {
    enum { BYTE_VALUES = UINT8_MAX + 1 };
    node *source = NULL;
    if (!is_function_of_bytes(v, &source, &(int){MAX_VISITS}) || !source ||
        !same_shape(&source->shape, &v->shape))
        return NULL;

    /* A single element may be behind a scale, a zero point or a bound, which cannot take a whole table. */
    if (has_one_element(&source->shape))
        return NULL;

    const shape table_shape = SHAPE(fixed(BYTE_VALUES));
    void *every_value = allocate_in(tracer->memory, BYTE_VALUES);
    fill_range(every_value, source->dtype, BYTE_VALUES, tn_integer_min(source->dtype), 1);
    const node *results = folded_with(tracer, quantized(tracer, root, v), source,
                                      folded(tracer, source->dtype, &table_shape, every_value));
    if (results->dtype == source->dtype && memcmp(results->data, every_value, BYTE_VALUES) == 0)
        return source;
    return binary(tracer, "look_up", source, folded(tracer, results->dtype, &table_shape, results->data));
}

/* ---- Calls with an 8-bit result ---- */

static node *zero_point_node(trace *tracer, const node *root) {
    return folded_scalar(tracer, root->dtype, zero_point_of(root));
}

static node *by_qlinear(trace *tracer, const node *root, const node *v) {
    operand_array inputs = {0};
    node **next = inputs.items;
    for (int side = 0; side < 2; side++) {
        const node *operand = skip_aliases(v->operands[side]);
        if (!is_dequantized(operand) || !has_one_scale(operand))
            return NULL;
        *next++ = operand->operands[VALUES];
        *next++ = as_scalar_or_vector(tracer, operand->operands[SCALE]);
        *next++ = as_scalar_or_vector(tracer, operand_of(operand, ZERO_POINT));
    }
    *next++ = as_scalar_or_vector(tracer, root->operands[SCALE]);
    *next = zero_point_node(tracer, root);
    return call_on(tracer, OP(is_call(v, "add") ? "qlinear_add" : "qlinear_mul"), &inputs);
}

/* Q(clip(v, low, high)), from Q(v). A bound at or past the end of the dtype needs no call. */
static node *clipped(trace *tracer, const node *root, node *bytes, double low, double high) {
    const float scale = (float)scalar_value(root->operands[SCALE]);
    const int64_t min = tn_saturate(rintf((float)low / scale) + zero_point_of(root), root->dtype);
    const int64_t max = tn_saturate(rintf((float)high / scale) + zero_point_of(root), root->dtype);
    if (min == tn_integer_min(root->dtype) && max == tn_integer_max(root->dtype))
        return bytes;
    return call(tracer, OP_WITH("clip", {"min", tn_i64(min < max ? min : max)}, {"max", tn_i64(max)}),
                NODES(bytes));
}

static double bound_of(const node *clipping, int32_t input, const char *name, double by_default) {
    const node *given = is_call(clipping, "clip") ? operand_of(clipping, input) : NULL;
    if (given)
        return is_folded_scalar(given) ? scalar_value(given) : NAN;
    const tn_value bound = attr_of(clipping, name);
    if (bound.type == TN_VALUE_NONE)
        return by_default;
    return bound.type == TN_VALUE_F64 ? bound.f : NAN;
}

static node *by_conv(trace *tracer, const node *root, const node *conv) {
    const tn_value activation = attr_of(conv, "activation");
    const char *name = activation.type == TN_VALUE_STRING ? activation.string : "clip";
    const bool is_relu = strcmp(name, "relu") == 0;
    if (operand_of(conv, INTEGER_RESIDUAL) || !(is_relu || strcmp(name, "clip") == 0))
        return NULL;

    operand_array inputs = operands_of(conv);
    node *scale = as_scalar_or_vector(tracer, root->operands[SCALE]);
    inputs.items[SUM_SCALE] = binary(tracer, "div", inputs.items[SUM_SCALE], scale);
    inputs.items[Y_ZERO_POINT] = zero_point_node(tracer, root);
    if (inputs.items[INTEGER_BIAS])
        inputs.items[INTEGER_BIAS] = binary(tracer, "div", inputs.items[INTEGER_BIAS], scale);

    operation op = with_attr(tracer, conv->call.op, "activation", tn_none());
    op = with_attr(tracer, with_attr(tracer, op, "min", tn_none()), "max", tn_none());
    return clipped(tracer, root, call_on(tracer, op, &inputs),
                   bound_of(conv, 0, "min", is_relu ? 0 : -INFINITY), bound_of(conv, 0, "max", INFINITY));
}

/* ---- Moving Q towards the inputs ---- */

static node *in_8_bits(trace *tracer, const node *root, node *v, int depth);

static node *through_clip(trace *tracer, const node *root, const node *v, int depth) {
    const double low = bound_of(v, 1, "min", is_call(v, "relu") ? 0 : -INFINITY),
                 high = bound_of(v, 2, "max", INFINITY);
    node *bytes = isnan(low) || isnan(high) ? NULL : in_8_bits(tracer, root, v->operands[0], depth);
    return bytes ? clipped(tracer, root, bytes, low, high) : NULL;
}

static node *through_concat(trace *tracer, const node *root, const node *whole, int depth) {
    node **parts = NEW(tracer->memory, node *, whole->operand_count);
    bool gains = false;
    for (int32_t i = 0; i < whole->operand_count; i++) {
        parts[i] = in_8_bits(tracer, root, whole->operands[i], depth);
        gains |= parts[i] != NULL;
        if (!parts[i])
            parts[i] = quantized(tracer, root, whole->operands[i]);
    }
    return gains ? remade(tracer, whole, (node_list){parts, whole->operand_count}) : NULL;
}

enum { PAD_VALUE = 2 };

static bool only_moves(const node *v) {
    if (is_call(v, "resize")) {
        const tn_value mode = attr_of(v, "mode");
        return mode.type == TN_VALUE_NONE || strcmp(mode.string, "nearest") == 0;
    }
    if (is_call(v, "pad")) {
        const node *value = operand_of(v, PAD_VALUE);
        return value ? is_scalar_equal(value, 0) : attr_of(v, "constant_value").u == 0;
    }
    return is_call(v, "max_pool") || (is_view(v) && v->kind != BITCAST);
}

static node *through_move(trace *tracer, const node *root, const node *v, int depth) {
    operand_array inputs = operands_of(v);
    inputs.items[0] = in_8_bits(tracer, root, v->operands[0], depth);
    if (!inputs.items[0])
        return NULL;

    tracer->origin = v->origin;
    if (v->kind != CALL)
        return remade(tracer, v, NODES(inputs.items[0]));
    if (is_call(v, "pad"))
        inputs.items[PAD_VALUE] = zero_point_node(tracer, root);
    return call_on(tracer, v->call.op, &inputs);
}

/* Q(v) without an f32 tensor on the way, or NULL. */
static node *in_8_bits(trace *tracer, const node *root, node *v, int depth) {
    tracer->origin = v->origin ? v->origin : root->origin;
    node *looked_up = by_table(tracer, root, v);
    if (looked_up)
        return looked_up;

    /* A call that has other readers would be computed twice. */
    if (++depth > MAX_DEPTH || v->use_count > 1)
        return NULL;
    if (is_call(v, "conv_integer"))
        return by_conv(tracer, root, v);
    if (is_call(v, "add") || is_call(v, "mul"))
        return by_qlinear(tracer, root, v);
    if (is_call(v, "relu") || is_call(v, "clip"))
        return through_clip(tracer, root, v, depth);
    if (v->kind == CONCAT)
        return through_concat(tracer, root, v, depth);

    return only_moves(v) ? through_move(tracer, root, v, depth) : NULL;
}

bool fuse_requantization(trace *tracer, node *root) {
    if (!is_call(root, "quantize_linear") || root->operands[VALUES]->dtype != TN_F32 ||
        attr_of(root, "block_size").i != 0 || attr_of(root, "bits").i == 4)
        return false;

    /* Only a positive scale keeps the order of values. */
    const node *scale = root->operands[SCALE], *zero_point = operand_of(root, ZERO_POINT);
    if (!is_folded_scalar(scale) || !is_usable_scale(scalar_value(scale)) || scalar_value(scale) < 0 ||
        (zero_point && !is_folded_scalar(zero_point)))
        return false;

    const node *before = root->previous;
    node *result = in_8_bits(tracer, root, root->operands[VALUES], 0);
    return result && try_replace_with_several(tracer, root, result, before);
}
