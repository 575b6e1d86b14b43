#include "calls.h"

#include <string.h>

#include "fold_calls.h"
#include "folding.h"
#include "output_shapes.h"
#include "views.h"

static operation copy_operation(trace *tracer, operation op) {
    tn_attr *attrs = NEW(tracer->memory, tn_attr, op.attr_count);
    operation copy = {.name = op.name, .attrs = attrs, .vendors_schema = op.vendors_schema};
    for (uint32_t i = 0; i < op.attr_count; i++) {
        tn_attr attr = op.attrs[i];
        if (attr.value.type == TN_VALUE_LIST)
            attr.value.list = copy_into(tracer->memory, attr.value.list, attr.value.count * sizeof(int64_t));
        if (attr.value.type != TN_VALUE_NONE)
            attrs[copy.attr_count++] = attr;
    }
    return copy;
}

static node *add_output(trace *tracer, operation op, node_list inputs, int32_t index, node_list operands) {
    tn_dtype dtype;
    shape dims = infer_output(tracer, op, inputs, index, &dtype);
    return add_node(tracer, index == 0 ? CALL : EXTRA_OUTPUT, dtype, &dims, operands);
}

void call_for_outputs(trace *tracer, operation op, node_list inputs, node **outputs, int32_t count) {
    op = copy_operation(tracer, op);

    /* A host input that is a RANGE needs its data. */
    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] && is_host_input(op, i))
            sizes_in(tracer, inputs.items[i]);

    node *first = outputs[0] = add_output(tracer, op, inputs, 0, inputs);
    for (int32_t i = 1; i < count; i++)
        outputs[i] = add_output(tracer, op, inputs, i, NODES(first));
    first->call.op = op;
    first->call.output_count = count;
    memcpy(first->call.outputs, outputs, (size_t)count * sizeof(node *));

    node *derived = call_on_range(tracer, first);
    if (derived)
        outputs[0] = derived;
    else if (!op.vendors_schema && should_fold(tracer, first))
        fold_call(tracer, op, inputs, (node_list){outputs, count});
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

operation with_attr(trace *tracer, operation op, const char *name, tn_value value) {
    tn_attr *attrs = NEW(tracer->memory, tn_attr, op.attr_count + 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < op.attr_count; i++)
        if (strcmp(op.attrs[i].name, name) != 0)
            attrs[count++] = op.attrs[i];
    attrs[count++] = (tn_attr){name, value};
    return (operation){op.name, attrs, count, op.vendors_schema};
}

node *remade(trace *tracer, const node *like, node_list operands) {
    switch (like->kind) {
    case RESHAPE:
        return reshaped(tracer, operands.items[0], like->shape);
    case TRANSPOSE:
        return transposed(tracer, operands.items[0], like->order);
    case SLICE:
        return sliced(tracer, operands.items[0], like->shape, like->slice.starts, like->slice.steps);
    case EXPAND:
        return expanded(tracer, operands.items[0], like->shape);
    case CONCAT:
        return concatenated(tracer, operands, like->axis);
    default:
        return call(tracer, like->call.op, operands);
    }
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
