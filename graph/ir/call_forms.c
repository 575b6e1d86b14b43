#include "call_forms.h"

#include "folding.h"
#include "weights.h"

const weight *constant_behind(const node *input) {
    while (input->kind == RESHAPE || input->kind == TRANSPOSE || input->kind == BITCAST)
        input = input->operands[0];
    return input->kind == WEIGHT ? input->weight : NULL;
}

call_form form_of_inputs(trace *tracer, operation op, node_list inputs) {
    call_form form = {.op = op, .input_count = inputs.count};
    for (int32_t i = 0; i < inputs.count; i++) {
        const node *input = inputs.items[i];
        if (!input)
            continue;
        form.inputs[i] = (operand_form){.dtype = input->dtype, .shape = &input->shape};
        if (input->kind == FOLDED && is_host_input(op, i))
            form.inputs[i].elements = elements_of(tracer, input);
    }
    return form;
}

sourced_call form_of_call(trace *tracer, const node *call_node) {
    node_list inputs = {call_node->operands, call_node->operand_count};
    call_form form = form_of_inputs(tracer, call_node->call.op, inputs);
    for (int32_t i = 0; i < inputs.count; i++) {
        const weight *constant = inputs.items[i] ? constant_behind(inputs.items[i]) : NULL;
        if (constant)
            form.inputs[i].constant = constant->constant;
    }

    form.output_count = call_node->call.output_count;
    for (int32_t i = 0; i < form.output_count; i++) {
        const node *output = call_node->call.outputs[i];
        form.outputs[i] = (operand_form){.dtype = output->dtype, .shape = &output->shape};
    }
    return (sourced_call){form, call_node->origin};
}

static const tn_tensor *describe_node(const node *x, size_t slot, traced_request *described) {
    if (!x)
        return NULL;
    const void *data = x->kind == FOLDED ? x->data : NULL;
    described->tensors[slot] = traced_tensor(data, x->dtype, &x->shape, NULL, &described->axes[slot]);
    return &described->tensors[slot];
}

void describe_traced(operation op, node_list inputs, node_list outputs, traced_request *described) {
    described->request = (tn_request){.size = sizeof(tn_request),
                                      .op = op.name,
                                      .input_count = (uint32_t)inputs.count,
                                      .inputs = described->inputs,
                                      .output_count = (uint32_t)outputs.count,
                                      .outputs = described->outputs,
                                      .attr_count = op.attr_count,
                                      .attrs = op.attrs};
    for (int32_t i = 0; i < inputs.count; i++)
        described->inputs[i] = describe_node(inputs.items[i], (size_t)i, described);
    for (int32_t i = 0; i < outputs.count; i++)
        described->outputs[i] = describe_node(outputs.items[i], TN_MAX_INPUT_FIELDS + (size_t)i, described);
}
