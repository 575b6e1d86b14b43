#include "calls.h"

#include <string.h>

#include "known.h"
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

static tn_tensor describe_term(const term *described) {
    const void *data = described->kind == KNOWN ? described->data : NULL;
    return tensor_at(data, described->dtype, &described->shape, NULL);
}

static void describe_inputs(operation op, term_list inputs, call_request *described) {
    request_start(described, op);
    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            request_add_input(described, describe_term(inputs.items[i]));
        else
            request_skip_input(described);
}

const weight *constant_behind(const term *input) {
    while (input->kind == RESHAPE || input->kind == TRANSPOSE || input->kind == RETYPE)
        input = input->operands[0];
    return input->kind == WEIGHT ? input->weight : NULL;
}

void describe_call(const term *called, call_request *described) {
    describe_inputs(called->call.op, (term_list){called->operands, called->operand_count}, described);
    for (int32_t i = 0; i < called->operand_count; i++) {
        const term *input = called->operands[i];
        const weight *constant = input ? constant_behind(input) : NULL;
        if (constant)
            described->tensors[i] = weight_view(constant, input->dtype, &input->shape, NULL);
    }
    for (int32_t i = 0; i < called->call.output_count; i++)
        request_add_output(described, describe_term(called->call.outputs[i]));
}

static term *add_output(trace *tracer, const tn_request *request, int32_t index, term_list operands) {
    tn_tensor *output;
    check(tn_output_describe(tracer->tenon->housekeeping, request, (uint32_t)index, &output));
    tn_dtype dtype = output->dtype;
    shape output_shape = shape_from(output->shape, output->rank);
    tn_tensor_destroy(output);
    return add_term(tracer, index == 0 ? CALL : LATER_OUTPUT, dtype, &output_shape, operands);
}

void call_for_outputs(trace *tracer, operation op, term_list inputs, term **outputs, int32_t count) {
    call_request described;
    op = copy_operation(tracer, op);
    describe_inputs(op, inputs, &described);
    term *first = outputs[0] = add_output(tracer, &described.request, 0, inputs);
    for (int32_t i = 1; i < count; i++)
        outputs[i] = add_output(tracer, &described.request, i, TERMS(first));

    if (should_compute(tracer, first)) {
        for (int32_t i = 0; i < count; i++) {
            make_known(tracer, outputs[i]);
            request_add_output(&described, describe_term(outputs[i]));
        }
        check(tn_run(tracer->tenon->housekeeping, &described.request, NULL));
        return;
    }
    first->call.op = op;
    first->call.output_count = count;
    memcpy(first->call.outputs, outputs, (size_t)count * sizeof(term *));
}

term *call(trace *tracer, operation op, term_list inputs) {
    term *output;
    call_for_outputs(tracer, op, inputs, &output, 1);
    return output;
}

term *unary(trace *tracer, const char *op, term *x) {
    return call(tracer, PLAIN(op), TERMS(x));
}

term *binary(trace *tracer, const char *op, term *a, term *b) {
    return call(tracer, PLAIN(op), TERMS(a, b));
}

term *with_number(trace *tracer, const char *op, term *x, double number) {
    return binary(tracer, op, x, known_scalar(tracer, x->dtype, number));
}

term *cast_to(trace *tracer, term *x, tn_dtype dtype) {
    if (x->dtype == dtype)
        return x;
    return call(tracer, WITH("cast", {"to", tn_dtype_value(dtype)}), TERMS(x));
}

bool is_call(const term *tested, const char *op) {
    return tested && tested->kind == CALL && strcmp(tested->call.op.name, op) == 0;
}

term *operand_of(const term *user, int32_t index) {
    return index < user->operand_count ? user->operands[index] : NULL;
}

tn_value attr_of(const term *called, const char *name) {
    const operation *op = &called->call.op;
    for (uint32_t i = 0; i < op->attr_count; i++)
        if (strcmp(op->attrs[i].name, name) == 0)
            return op->attrs[i].value;
    return tn_none();
}
