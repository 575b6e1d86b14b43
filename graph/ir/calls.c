#include "calls.h"

#include <string.h>

#include "folding.h"
#include "weights.h"

static operation copy_operation(trace *tracer, operation op) {
    tn_attr *attrs = NEW(tracer->memory, tn_attr, op.attr_count);
    operation copy = {.name = op.name, .attrs = attrs};
    for (uint32_t i = 0; i < op.attr_count; i++) {
        tn_attr attr = op.attrs[i];
        if (attr.value.type == TN_VALUE_LIST)
            attr.value.list = copy_into(tracer->memory, attr.value.list, attr.value.count * sizeof(int64_t));
        if (attr.value.type != TN_VALUE_NONE)
            attrs[copy.attr_count++] = attr;
    }
    return copy;
}

static tn_tensor describe_node(const node *x) {
    const void *data = x->kind == FOLDED ? x->data : NULL;
    return tensor_at(data, x->dtype, &x->shape, NULL);
}

static void describe_inputs(operation op, node_list inputs, request_builder *builder) {
    request_start(builder, op);
    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            request_add_input(builder, describe_node(inputs.items[i]));
        else
            request_skip_input(builder);
}

const weight *constant_behind(const node *input) {
    while (input->kind == RESHAPE || input->kind == TRANSPOSE || input->kind == BITCAST)
        input = input->operands[0];
    return input->kind == WEIGHT ? input->weight : NULL;
}

void describe_call(const node *call_node, request_builder *builder) {
    describe_inputs(call_node->call.op, (node_list){call_node->operands, call_node->operand_count}, builder);
    for (int32_t i = 0; i < call_node->operand_count; i++) {
        const node *input = call_node->operands[i];
        const weight *constant = input ? constant_behind(input) : NULL;
        if (constant)
            builder->tensors[i] = weight_view(constant, input->dtype, &input->shape, NULL);
    }

    for (int32_t i = 0; i < call_node->call.output_count; i++)
        request_add_output(builder, describe_node(call_node->call.outputs[i]));
}

static node *add_output(trace *tracer, const tn_request *request, int32_t index, node_list operands) {
    tn_tensor *output;
    check(tn_output_describe(tracer->tenon->internal_context, request, (uint32_t)index, &output));
    tn_dtype dtype = output->dtype;
    shape output_shape = shape_from(output->shape, output->rank);
    tn_tensor_destroy(output);

    return add_node(tracer, index == 0 ? CALL : EXTRA_OUTPUT, dtype, &output_shape, operands);
}

void call_for_outputs(trace *tracer, operation op, node_list inputs, node **outputs, int32_t count) {
    request_builder builder;
    op = copy_operation(tracer, op);
    describe_inputs(op, inputs, &builder);

    node *first = outputs[0] = add_output(tracer, &builder.request, 0, inputs);
    for (int32_t i = 1; i < count; i++)
        outputs[i] = add_output(tracer, &builder.request, i, NODES(first));

    /* Fold the call by running it now. */
    if (should_fold(tracer, first)) {
        for (int32_t i = 0; i < count; i++) {
            mark_folded(tracer, outputs[i]);
            request_add_output(&builder, describe_node(outputs[i]));
        }
        check(tn_run(tracer->tenon->internal_context, &builder.request, NULL));
        return;
    }

    first->call.op = op;
    first->call.output_count = count;
    memcpy(first->call.outputs, outputs, (size_t)count * sizeof(node *));
}

node *call(trace *tracer, operation op, node_list inputs) {
    node *output;
    call_for_outputs(tracer, op, inputs, &output, 1);
    return output;
}

node *unary(trace *tracer, const char *op, node *x) {
    return call(tracer, OP(op), NODES(x));
}

node *binary(trace *tracer, const char *op, node *a, node *b) {
    return call(tracer, OP(op), NODES(a, b));
}

node *with_scalar(trace *tracer, const char *op, node *x, double number) {
    return binary(tracer, op, x, folded_scalar(tracer, x->dtype, number));
}

node *cast_to(trace *tracer, node *x, tn_dtype dtype) {
    if (x->dtype == dtype)
        return x;
    return call(tracer, OP_WITH("cast", {"to", tn_dtype_value(dtype)}), NODES(x));
}

bool is_call(const node *x, const char *op) {
    return x && x->kind == CALL && strcmp(x->call.op.name, op) == 0;
}

node *operand_of(const node *user, int32_t index) {
    return index < user->operand_count ? user->operands[index] : NULL;
}

tn_value attr_of(const node *call_node, const char *name) {
    const operation *op = &call_node->call.op;
    for (uint32_t i = 0; i < op->attr_count; i++)
        if (strcmp(op->attrs[i].name, name) == 0)
            return op->attrs[i].value;
    return tn_none();
}
