/* Epilogue fusion. fuse_addend and fuse_activation each move one call into the epilogue of its producer:
 *
 *     act(matmul(x, w) + bias) + residual  ->  linear(x, w, bias, residual, activation=act)
 *     act(conv(x, w, bias) + residual)     ->  conv(x, w, bias, residual, activation=act)
 *
 * Any part may be missing. act is relu or gelu, and linear_integer has the same epilogue as linear. */
#include <string.h>

#include "rewrite.h"

/* The inputs of each operator, of which the last two are the bias and the residual. */
enum { LINEAR_INPUTS = 4, CONV_INPUTS = 4, LINEAR_INTEGER_INPUTS = 8 };

/* A call of linear, linear_integer or conv, while its epilogue is being extended. */
typedef struct epilogue_call {
    node *source;
    const char *op;
    node *inputs[TN_MAX_INPUT_FIELDS];
    int32_t input_count;
    tn_value activation;
} epilogue_call;

static node **bias_of(epilogue_call *extended) {
    return &extended->inputs[extended->input_count - 2];
}

static node **residual_of(epilogue_call *extended) {
    return &extended->inputs[extended->input_count - 1];
}

static bool is_matmul_by_matrix(const node *x) {
    return is_call(x, "matmul") && tn_dtype_is_float(x->dtype) && x->operands[1]->shape.rank == 2;
}

/* A reshape may stand between a linear call and its epilogue. After conv the shape must be unchanged. */
static bool match_epilogue_call(node *x, epilogue_call *match) {
    node *source = skip_reshapes(x);
    if (is_matmul_by_matrix(source) || is_call(source, "linear"))
        *match = (epilogue_call){.op = "linear", .input_count = LINEAR_INPUTS};
    else if (is_call(source, "conv") && same_shape(&source->shape, &x->shape))
        *match = (epilogue_call){.op = "conv", .input_count = CONV_INPUTS};
    else if (is_call(source, "linear_integer"))
        *match = (epilogue_call){.op = "linear_integer", .input_count = LINEAR_INTEGER_INPUTS};
    else
        return false;

    match->source = source;
    memcpy(match->inputs, source->operands, (size_t)source->operand_count * sizeof(node *));
    match->activation = attr_of(source, "activation");
    return true;
}

static bool replace_with_extended(trace *tracer, node *root, const epilogue_call *extended) {
    /* Keep the source's attributes, except for the activation. */
    const operation *old = &extended->source->call.op;
    tn_attr *attrs = NEW(tracer->memory, tn_attr, old->attr_count + 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < old->attr_count; i++)
        if (strcmp(old->attrs[i].name, "activation") != 0)
            attrs[count++] = old->attrs[i];
    attrs[count++] = (tn_attr){"activation", extended->activation};

    tracer->origin = extended->source->origin;
    node *fused = call(tracer, (operation){extended->op, attrs, count},
                       (node_list){extended->inputs, extended->input_count});
    return try_replace(tracer, root, fused, extended->source);
}

/* Makes the addend the bias or the residual, if the order of the epilogue allows that: linear adds its
 * residual after the activation, and conv before the activation. */
static bool take_addend(trace *tracer, const node *root, node *addend, epilogue_call *extended) {
    const shape *source_shape = &extended->source->shape;
    bool is_conv = is_call(extended->source, "conv");
    bool has_activation = extended->activation.type != TN_VALUE_NONE;
    if (*residual_of(extended) || (is_conv && has_activation))
        return false;

    if (!is_conv && !has_activation && !*bias_of(extended) && is_row_for(addend, extended->source, root))
        *bias_of(extended) = reshaped(tracer, addend, SHAPE(node_numel(addend)));
    else if (same_shape(&root->shape, source_shape))
        *residual_of(extended) = addend;
    else if (same_shape(&addend->shape, &root->shape))
        *residual_of(extended) = reshaped(tracer, addend, *source_shape);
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

/* The value of the attribute `activation` that does the work of this call, or NULL. */
static const char *activation_name(const node *call_node) {
    if (is_call(call_node, "relu"))
        return "relu";
    if (!is_call(call_node, "gelu"))
        return NULL;
    tn_value form = attr_of(call_node, "approximate");
    return form.type == TN_VALUE_STRING && strcasecmp(form.string, "tanh") == 0 ? "gelu_tanh" : "gelu";
}

bool fuse_activation(trace *tracer, node *root) {
    const char *name = activation_name(root);
    epilogue_call extended;
    if (!name || !match_epilogue_call(root->operands[0], &extended) ||
        extended.activation.type != TN_VALUE_NONE)
        return false;

    /* linear would apply the activation before the residual. */
    if (*residual_of(&extended) && !is_call(extended.source, "conv"))
        return false;

    extended.activation = tn_string(name);
    return replace_with_extended(tracer, root, &extended);
}
