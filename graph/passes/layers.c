/* What a product or a convolution can do as it finishes: a bias, an activation and a residual. */
#include <string.h>

#include "rules.h"

/* A call of linear, linear_integer or conv that is being extended. Their last two inputs are the bias and the
 * residual. */
typedef struct layer {
    term *source;
    const char *op;
    term *inputs[TN_MAX_INPUT_FIELDS];
    int32_t input_count;
    tn_value activation;
} layer;

static term **bias_of(layer *extended) {
    return &extended->inputs[extended->input_count - 2];
}

static term **residual_of(layer *extended) {
    return &extended->inputs[extended->input_count - 1];
}

static bool is_linear_map(const term *tested) {
    return is_call(tested, "matmul") && tn_dtype_is_float(tested->dtype) &&
           tested->operands[1]->shape.rank == 2;
}

/* A reshape of a linear layer is one too, but conv's axes have their own meanings. */
static bool match_layer(term *tested, layer *found) {
    term *source = under_reshapes(tested);
    *found = (layer){.source = source, .input_count = 4};
    if (is_linear_map(source) || is_call(source, "linear"))
        found->op = "linear";
    else if (is_call(source, "conv") && same_shape(&source->shape, &tested->shape))
        found->op = "conv";
    else if (is_call(source, "linear_integer"))
        *found = (layer){.source = source, .op = "linear_integer", .input_count = 8};
    else
        return false;
    memcpy(found->inputs, source->operands, (size_t)source->operand_count * sizeof(term *));
    found->activation = attr_of(source, "activation");
    return true;
}

static bool replace_with_layer(trace *tracer, term *root, const layer *extended) {
    const operation *old = &extended->source->call.op;
    tn_attr *attrs = NEW(tracer->memory, tn_attr, old->attr_count + 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < old->attr_count; i++)
        if (strcmp(old->attrs[i].name, "activation") != 0)
            attrs[count++] = old->attrs[i];
    attrs[count++] = (tn_attr){"activation", extended->activation};
    tracer->origin = extended->source->origin;
    term *fused = call(tracer, (operation){extended->op, attrs, count},
                       (term_list){extended->inputs, extended->input_count});
    return replace_with(tracer, root, fused, extended->source);
}

/* linear adds its residual after the activation, and conv before it. */
static bool take_addend(trace *tracer, const term *root, term *addend, layer *extended) {
    const shape *own = &extended->source->shape;
    bool is_conv = is_call(extended->source, "conv"),
         has_activation = extended->activation.type != TN_VALUE_NONE;
    if (*residual_of(extended) || (is_conv && has_activation))
        return false;
    if (!is_conv && !has_activation && !*bias_of(extended) && is_row_for(addend, extended->source, root))
        *bias_of(extended) = reshaped(tracer, addend, SHAPE(elements_in(addend)));
    else if (same_shape(&root->shape, own))
        *residual_of(extended) = addend;
    else if (same_shape(&addend->shape, &root->shape))
        *residual_of(extended) = reshaped(tracer, addend, *own);
    else
        return false;
    return true;
}

bool fuse_addend(trace *tracer, term *root) {
    for (int side = 0; side < 2 && is_call(root, "add"); side++) {
        layer extended;
        if (same_shape(&root->operands[side]->shape, &root->shape) &&
            match_layer(root->operands[side], &extended) &&
            take_addend(tracer, root, root->operands[!side], &extended) &&
            replace_with_layer(tracer, root, &extended))
            return true;
    }
    return false;
}

/* NULL if the call is none that a layer has. */
static const char *activation_name(const term *called) {
    if (is_call(called, "relu"))
        return "relu";
    if (!is_call(called, "gelu"))
        return NULL;
    tn_value form = attr_of(called, "approximate");
    return form.type == TN_VALUE_STRING && strcasecmp(form.string, "tanh") == 0 ? "gelu_tanh" : "gelu";
}

bool fuse_activation(trace *tracer, term *root) {
    const char *name = activation_name(root);
    layer extended;
    if (!name || !match_layer(root->operands[0], &extended) || extended.activation.type != TN_VALUE_NONE)
        return false;
    if (*residual_of(&extended) && !is_call(extended.source, "conv"))
        return false;
    extended.activation = tn_string(name);
    return replace_with_layer(tracer, root, &extended);
}
