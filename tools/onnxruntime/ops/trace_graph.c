#include "trace_graph.h"

#include "graph/ir/records.h"
#include "precision.h"

/* `lowered` has the IR node of each ONNX value so far. An initializer gets its node at its first use. */
static node *lowered_value(trace *tracer, const onnx_value *source, node **lowered) {
    node **found = &lowered[source->index];
    if (!*found && source->weight) {
        *found = add_node(tracer, WEIGHT, source->dtype, &source->shape, (node_list){0});
        (*found)->weight = source->weight;
    } else if (!*found) {
        *found = folded(tracer, source->dtype, &source->shape, source->data);
    }
    return *found;
}

static void lower_node(trace *tracer, const onnx_node *source, node **lowered,
                       struct cache_positions **positions) {
    set_failure_subject(source->record->subject);
    tracer->origin = source->record;
    tracer->folding = decides_a_shape(source) ? FOLD_ALWAYS : FOLD_SMALL;

    lowering ctx = {.tracer = tracer,
                    .source = source,
                    .inputs = NEW(tracer->memory, node *, source->input_count + MAX_NAMED_INPUTS),
                    .outputs = NEW(tracer->memory, node *, source->output_count + TN_MAX_OUTPUTS),
                    .positions = positions};
    for (int32_t i = 0; i < source->input_count; i++)
        if (source->inputs[i])
            ctx.inputs[i] = lowered_value(tracer, source->inputs[i], lowered);

    lower_in_precision(&ctx);
    for (int32_t i = 0; i < source->output_count; i++)
        if (source->outputs[i])
            lowered[source->outputs[i]->index] = ctx.outputs[i];
}

static void trace_partition(const graph_source *common, trace *tracer, node *const *inputs, node **outputs) {
    const onnx_partition *self = (const onnx_partition *)common;
    node **lowered = NEW(tracer->memory, node *, self->graph.value_count);
    for (int32_t i = 0; i < common->input_count; i++)
        lowered[self->inputs[i]->index] = inputs[i];

    struct cache_positions *positions = NULL;
    for (int32_t i = 0; i < self->graph.node_count; i++)
        lower_node(tracer, &self->graph.nodes[i], lowered, &positions);
    set_failure_subject(NULL);

    for (int32_t i = 0; i < common->output_count; i++) {
        const onnx_value *output = self->outputs[i];
        tracer->origin = output->producer->record;
        outputs[i] = add_result(tracer, as_declared(tracer, output, lowered[output->index]));
    }
}

void describe_partition(onnx_partition *self, arena *memory) {
    source_input *inputs = NEW(memory, source_input, self->common.input_count);
    for (int32_t i = 0; i < self->common.input_count; i++)
        inputs[i] = (source_input){self->inputs[i]->dtype, self->inputs[i]->decides_shape};
    self->common.inputs = inputs;
    self->common.trace = trace_partition;
}
