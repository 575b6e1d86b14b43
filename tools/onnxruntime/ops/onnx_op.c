#include "onnx_op.h"

#include <string.h>

const onnx_op *find_onnx_op(const char *type) {
    static const onnx_op *const families[] = {elementwise_ops, movement_ops,     normalization_ops,
                                              product_ops,     quantization_ops, reduction_ops,
                                              shape_ops,       signal_ops,       window_ops};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const onnx_op *op = families[i]; op->type; op++)
            if (strcmp(op->type, type) == 0)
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

bool reads_input(const node *reader, int32_t input) {
    return reader->inputs[input] && !(reader->op && has_bit(reader->op->unread_inputs, input));
}

/* `ignored` may be NULL. */
static operation with_attributes_but(const site *at, const char *op, const char *ignored) {
    tn_attr *attrs = NEW(at->tracer->memory, tn_attr, at->node->attribute_count);
    operation found = {.name = op, .attrs = attrs};
    for (const tn_field *const *field = schema_of(op)->attrs; *field; field++) {
        const attribute *given = find_attribute(at->node, (*field)->name);
        if (given && !attribute_is(at->node, given->name, "") && !has_word(ignored, given->name))
            attrs[found.attr_count++] = (tn_attr){given->name, given->value};
    }
    return found;
}

operation with_attributes(const site *at, const char *op) {
    return with_attributes_but(at, op, NULL);
}

int32_t wanted_outputs(const node *producer) {
    int32_t count = producer->output_count;
    while (count > 1 && !producer->outputs[count - 1])
        count--;
    return count;
}

term *trace_without(site *at, const char *ignored) {
    operation op = with_attributes_but(at, at->node->op->kernels[0], ignored);
    call_for_outputs(at->tracer, op, (term_list){at->inputs, at->node->input_count}, at->outputs,
                     wanted_outputs(at->node));
    return at->outputs[0];
}

term *trace_directly(site *at) {
    return trace_without(at, NULL);
}

tn_value list_argument(const site *at, const char *attribute_name, int32_t input) {
    if (at->inputs[input])
        return integers_in(at->tracer, at->inputs[input]);
    return attribute_value(at->node, attribute_name);
}

uint32_t axis_bits(tn_value axes, int32_t rank) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < axes.count; i++)
        bits |= BIT(checked_axis(axes.list[i], rank));
    return bits;
}

const char *missing_kernel(const engine *tenon, const onnx_op *op, tn_dtype dtype) {
    for (size_t i = 0; i < COUNT_OF(op->kernels) && op->kernels[i]; i++)
        if (!has_kernel(tenon, op->kernels[i], dtype))
            return op->kernels[i];
    return NULL;
}

bool always(const engine *tenon, const node *tested) {
    (void)tenon, (void)tested;
    return true;
}

const char *unless_float(const node *tested) {
    return tn_dtype_is_float(tested->inputs[0]->dtype) ? NULL : "it is claimed only for floats";
}

const char *unless_one_dtype(const node *tested) {
    for (int32_t i = 1; i < tested->input_count; i++)
        if (tested->inputs[i] && tested->inputs[i]->dtype != tested->inputs[0]->dtype)
            return "its inputs differ in dtype";
    return NULL;
}
