#include "trace_graph.h"

#include "graph/ir/records.h"
#include "precision.h"

static term *term_of(trace *tracer, const value *source, term **terms) {
    term **found = &terms[source->index];
    if (!*found && source->weight) {
        *found = add_term(tracer, WEIGHT, source->dtype, &source->shape, (term_list){0});
        (*found)->weight = source->weight;
    } else if (!*found) {
        *found = known(tracer, source->dtype, &source->shape, source->data);
    }
    return *found;
}

static void trace_node(trace *tracer, const node *traced, term **terms) {
    set_failure_subject(traced->record->subject);
    tracer->origin = traced->record;
    tracer->max_known = decides_a_shape(traced) ? INT64_MAX : SMALL_COUNT;
    site at = {.tracer = tracer,
               .node = traced,
               .inputs = NEW(tracer->memory, term *, traced->input_count + TN_MAX_INPUT_FIELDS),
               .outputs = NEW(tracer->memory, term *, traced->output_count + TN_MAX_OUTPUTS)};
    for (int32_t i = 0; i < traced->input_count; i++)
        if (traced->inputs[i])
            at.inputs[i] = term_of(tracer, traced->inputs[i], terms);
    trace_in_precision(&at);
    for (int32_t i = 0; i < traced->output_count; i++)
        if (traced->outputs[i])
            terms[traced->outputs[i]->index] = at.outputs[i];
}

static void trace_partition(const partition *common, trace *tracer, term *const *inputs, term **outputs) {
    const onnx_partition *self = (const onnx_partition *)common;
    term **terms = NEW(tracer->memory, term *, self->graph.value_count);
    for (int32_t i = 0; i < common->input_count; i++)
        terms[self->inputs[i]->index] = inputs[i];

    for (int32_t i = 0; i < self->graph.node_count; i++)
        trace_node(tracer, &self->graph.nodes[i], terms);
    set_failure_subject(NULL);

    for (int32_t i = 0; i < common->output_count; i++) {
        const value *output = self->outputs[i];
        tracer->origin = output->producer->record;
        outputs[i] = add_result(tracer, as_declared(tracer, output, terms[output->index]));
    }
}

void describe_partition(onnx_partition *described, arena *memory) {
    partition_input *inputs = NEW(memory, partition_input, described->common.input_count);
    for (int32_t i = 0; i < described->common.input_count; i++)
        inputs[i] = (partition_input){described->inputs[i]->dtype, described->inputs[i]->decides_shape};
    described->common.inputs = inputs;
    described->common.trace = trace_partition;
}
