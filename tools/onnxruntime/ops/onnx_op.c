#include "onnx_op.h"

#include <string.h>

const onnx_op *find_onnx_op(const char *domain, const char *type) {
    static const onnx_op *const families[] = {
        attention_ops,     blocked_ops, cached_attention_ops, elementwise_ops, movement_ops,
        normalization_ops, product_ops, quantization_ops,     reduction_ops,   shape_ops,
        signal_ops,        window_ops,  embedding_ops,        indexing_ops,    qlinear_ops,
        resampling_ops,    rotary_ops};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const onnx_op *op = families[i]; op->type; op++)
            if (strcmp(op->type, type) == 0 && strcmp(op->domain ? op->domain : "", domain) == 0)
                return op;
    return NULL;
}

bool has_word(const char *words, const char *word) {
    while (words && *words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool reads_input(const onnx_node *reader, int32_t input) {
    return reader->inputs[input] && !(reader->op && has_bit(reader->op->unread_inputs, input));
}

operation with_attributes_but(const lowering *ctx, const char *op, const char *ignored) {
    tn_attr *attrs = NEW(ctx->tracer->memory, tn_attr, ctx->source->attribute_count);
    operation result = {.name = op, .attrs = attrs};
    for (const tn_field *const *field = schema_of(OP(op))->attrs; *field; field++) {
        const onnx_attribute *given = find_attribute(ctx->source, (*field)->name);
        if (given && !attribute_is(ctx->source, given->name, "") && !has_word(ignored, given->name))
            attrs[result.attr_count++] = (tn_attr){given->name, given->value};
    }
    return result;
}

operation with_attributes(const lowering *ctx, const char *op) {
    return with_attributes_but(ctx, op, NULL);
}

int32_t wanted_outputs(const onnx_node *producer) {
    int32_t count = producer->output_count;
    while (count > 1 && !producer->outputs[count - 1])
        count--;
    return count;
}

node *lower_without(lowering *ctx, const char *ignored) {
    operation op = with_attributes_but(ctx, ctx->source->op->kernels[0], ignored);
    call_for_outputs(ctx->tracer, op, (node_list){ctx->inputs, ctx->source->input_count}, ctx->outputs,
                     wanted_outputs(ctx->source));
    return ctx->outputs[0];
}

node *lower_directly(lowering *ctx) {
    return lower_without(ctx, NULL);
}

tn_value list_argument(const lowering *ctx, const char *attribute_name, int32_t input) {
    if (ctx->inputs[input])
        return integers_in(ctx->tracer, ctx->inputs[input]);
    return attribute_value(ctx->source, attribute_name);
}

size_list sizes_argument(const lowering *ctx, const char *attribute_name, int32_t input) {
    if (ctx->inputs[input])
        return sizes_in(ctx->tracer, ctx->inputs[input]);

    tn_value list = attribute_value(ctx->source, attribute_name);
    dim *items = NEW(ctx->tracer->memory, dim, list.count);
    for (uint32_t i = 0; i < list.count; i++)
        items[i] = fixed(list.list[i]);
    return (size_list){list.type != TN_VALUE_NONE, list.count, items};
}

uint32_t axis_bits(tn_value axes, int32_t rank) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < axes.count; i++)
        bits |= BIT(checked_axis(axes.list[i], rank));
    return bits;
}

const char *missing_kernel(engine *tenon, const onnx_op *op, tn_dtype dtype) {
    for (size_t i = 0; i < COUNT_OF(op->kernels) && op->kernels[i]; i++)
        if (!has_kernel(tenon, op->kernels[i], dtype))
            return op->kernels[i];
    return NULL;
}

bool has_input_among(const onnx_node *candidate, int32_t first, int32_t last) {
    while (first <= last && !input_of(candidate, first))
        first++;
    return first <= last;
}

bool always(engine *tenon, const onnx_node *candidate) {
    (void)tenon, (void)candidate;
    return true;
}

const char *non_float_reason(const onnx_node *candidate) {
    return tn_dtype_is_float(candidate->inputs[0]->dtype) ? NULL : "it is claimed only for floats";
}

const char *mixed_dtypes_reason(const onnx_node *candidate) {
    for (int32_t i = 1; i < candidate->input_count; i++)
        if (candidate->inputs[i] && candidate->inputs[i]->dtype != candidate->inputs[0]->dtype)
            return "its inputs differ in dtype";
    return NULL;
}
