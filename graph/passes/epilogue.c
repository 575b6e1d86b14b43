/* Epilogue fusion. Each pass moves one step into the epilogue of its producer:
 *
 *     act(matmul(x, w) + bias) * multiplier + residual  ->  linear(x, w, bias, residual, multiplier, act)
 *     act(conv(x, w, bias) + residual)                  ->  conv(x, w, bias, residual, act)
 *
 * Any part may be missing. linear_blocked has the same epilogue as linear, and linear_integer lacks only the
 * multiplier. conv_integer with an f32 result has the same as conv. */
#include <math.h>
#include <string.h>

#include "rewrite.h"

/* An operator with an epilogue. Its inputs from the bias on are in this order. */
enum { BIAS, RESIDUAL, MULTIPLIER };
typedef struct epilogue_op {
    const char *name;
    int32_t bias_input;
    bool has_multiplier, is_conv;
} epilogue_op;

static const epilogue_op epilogue_ops[] = {{"linear", 2, .has_multiplier = true},
                                           {"linear_blocked", 4, .has_multiplier = true},
                                           {"linear_integer", .bias_input = 6},
                                           {"conv", 2, .is_conv = true},
                                           {"conv_integer", 6, .is_conv = true}};

/* A call, while its epilogue is being extended. */
typedef struct epilogue_call {
    node *source;
    const epilogue_op *kind;
    operation op;
    operand_array inputs;
} epilogue_call;

static node **slot_of(epilogue_call *extended, int step) {
    return &extended->inputs.items[extended->kind->bias_input + step];
}

static bool has_activation(const epilogue_call *extended) {
    return attr_of(extended->source, "activation").type != TN_VALUE_NONE;
}

static bool is_matmul_by_matrix(const node *x) {
    return is_call(x, "matmul") && tn_dtype_is_float(x->dtype) && x->operands[1]->shape.rank == 2;
}

/* A reshape may stand between a linear call and its epilogue. After conv the shape must be unchanged. */
static bool match_epilogue_call(node *x, epilogue_call *match) {
    node *source = skip_reshapes(x);
    if (source->kind != CALL || !tn_dtype_is_float(source->dtype))
        return false;

    operation op = is_matmul_by_matrix(source) ? OP("linear") : source->call.op;
    for (const epilogue_op *kind = epilogue_ops; kind < epilogue_ops + COUNT_OF(epilogue_ops); kind++)
        if (strcmp(kind->name, op.name) == 0) {
            *match = (epilogue_call){source, kind, op, operands_of(source)};
            return !kind->is_conv || same_shape(&source->shape, &x->shape);
        }
    return false;
}

static bool replace_with_extended(trace *tracer, node *root, const epilogue_call *extended) {
    tracer->origin = extended->source->origin;
    return try_replace(tracer, root, call_on(tracer, extended->op, &extended->inputs), extended->source);
}

/* ---- The bias and the residual ---- */

/* Makes the addend the bias or the residual, if the order of the epilogue allows that: linear adds its
 * residual after the activation, and conv before the activation. */
static bool take_addend(trace *tracer, const node *root, node *addend, epilogue_call *extended) {
    const shape *source_shape = &extended->source->shape;
    bool is_conv = extended->kind->is_conv;
    if (*slot_of(extended, RESIDUAL) || (is_conv && has_activation(extended)))
        return false;

    bool can_take_bias = !has_activation(extended) && !*slot_of(extended, BIAS);
    if (can_take_bias &&
        (is_conv ? is_per_channel(addend, root) : is_row_for(addend, extended->source, root)))
        *slot_of(extended, BIAS) = reshaped(tracer, addend, SHAPE(node_numel(addend)));
    else if (same_shape(&root->shape, source_shape))
        *slot_of(extended, RESIDUAL) = addend;
    else if (same_shape(&addend->shape, &root->shape))
        *slot_of(extended, RESIDUAL) = reshaped(tracer, addend, *source_shape);
    else
        return false;
    return true;
}

bool fuse_addend(trace *tracer, node *root) {
    for (int side = 0; side < 2 && is_call(root, "add"); side++) {
        epilogue_call extended;
        if (same_shape(&root->operands[side]->shape, &root->shape) &&
            match_epilogue_call(root->operands[side], &extended) &&
            take_addend(tracer, root, root->operands[!side], &extended) &&
            replace_with_extended(tracer, root, &extended))
            return true;
    }
    return false;
}

/* ---- The activation ---- */

typedef struct activation_match {
    node *x;
    const char *name;
    tn_value min, max;
} activation_match;

/* A bound of clip, which an input or an attribute gives. False unless it is a known number or absent. */
static bool match_bound(const node *clip, int32_t input, const char *name, tn_value *bound) {
    const node *given = operand_of(clip, input);
    *bound = is_folded_scalar(given) ? tn_f64(scalar_value(given)) : attr_of(clip, name);
    if (given && !is_folded_scalar(given))
        return false;
    return bound->type == TN_VALUE_NONE || (bound->type == TN_VALUE_F64 && !isnan(bound->f));
}

static bool match_clip(const node *clip, activation_match *match) {
    if (!is_call(clip, "clip"))
        return false;
    *match = (activation_match){.x = clip->operands[0], .name = "clip"};
    return match_bound(clip, 1, "min", &match->min) && match_bound(clip, 2, "max", &match->max);
}

/* clip(x / 6 + 0.5, 0, 1) */
static bool is_hard_sigmoid_of(const node *gate, const node *x) {
    activation_match clip;
    if (!match_clip(gate, &clip) || clip.min.type == TN_VALUE_NONE || clip.min.f != 0 || clip.max.f != 1)
        return false;

    const node *line = match_with_scalar(clip.x, "add", 0.5);
    node *unscaled;
    double slope;
    return line && match_scalar_multiple(line, &unscaled, &slope) && unscaled == x &&
           fabs(6 * slope - 1) <= constant_tolerance(line);
}

/* x * gate(x) */
static bool match_gated(const node *product, activation_match *match) {
    for (int side = 0; side < 2 && is_call(product, "mul"); side++) {
        const node *gate = product->operands[side];
        *match = (activation_match){.x = product->operands[!side]};
        if (is_call(gate, "sigmoid") && gate->operands[0] == match->x)
            match->name = "silu";
        else if (is_hard_sigmoid_of(gate, match->x))
            match->name = "hard_swish";
        if (match->name)
            return true;
    }
    return false;
}

static bool match_activation(const node *root, activation_match *match) {
    *match = (activation_match){.x = root->operands[0]};
    if (is_call(root, "relu"))
        match->name = "relu";
    if (is_call(root, "gelu")) {
        tn_value form = attr_of(root, "approximate");
        match->name =
            form.type == TN_VALUE_STRING && strcasecmp(form.string, "tanh") == 0 ? "gelu_tanh" : "gelu";
    }
    return match->name || match_clip(root, match) || match_gated(root, match);
}

/* An activation of several calls is in f32, between the casts of a 16-bit value. */
static bool match_widened_activation(const node *root, activation_match *match) {
    if (!is_call(root, "cast") || root->operands[0]->kind != CALL || root->operands[0]->dtype != TN_F32 ||
        !match_activation(root->operands[0], match) || !is_call(match->x, "cast"))
        return false;
    match->x = match->x->operands[0];
    return match->x->dtype == root->dtype && tn_dtype_size(root->dtype) == 2;
}

bool fuse_activation(trace *tracer, node *root) {
    activation_match match;
    epilogue_call extended;
    if (!match_activation(root, &match) && !match_widened_activation(root, &match))
        return false;
    if (!match_epilogue_call(match.x, &extended) || has_activation(&extended))
        return false;

    /* linear would apply the activation before the residual. */
    if (*slot_of(&extended, RESIDUAL) && !extended.kind->is_conv)
        return false;

    extended.op = with_attr(tracer, extended.op, "activation", tn_string(match.name));
    extended.op = with_attr(tracer, with_attr(tracer, extended.op, "min", match.min), "max", match.max);
    return replace_with_extended(tracer, root, &extended);
}

/* ---- The multiplier of a gated pair, act(x a) * (x b) ---- */

bool fuse_multiplier(trace *tracer, node *root) {
    if (!is_call(root, "mul") || !same_shape(&root->operands[0]->shape, &root->operands[1]->shape))
        return false;

    for (int side = 0; side < 2; side++) {
        epilogue_call extended;
        if (!match_epilogue_call(root->operands[side], &extended) || !extended.kind->has_multiplier ||
            !has_activation(&extended) || *slot_of(&extended, MULTIPLIER) || *slot_of(&extended, RESIDUAL))
            continue;
        *slot_of(&extended, MULTIPLIER) = reshaped(tracer, root->operands[!side], extended.source->shape);
        if (replace_with_extended(tracer, root, &extended))
            return true;
    }
    return false;
}
