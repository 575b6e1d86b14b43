#include "trace_graph.h"

#include "../model/records.h"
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
    tracer->origin = traced;
    tracer->most_known = decides_a_shape(traced) ? INT64_MAX : SMALL_COUNT;
    site at = {.tracer = tracer,
               .node = traced,
               .inputs = NEW(tracer->memory, term *, traced->input_count + MAX_INPUTS),
               .outputs = NEW(tracer->memory, term *, traced->output_count + MAX_OUTPUTS)};
    for (int32_t i = 0; i < traced->input_count; i++)
        if (traced->inputs[i])
            at.inputs[i] = term_of(tracer, traced->inputs[i], terms);
    trace_in_precision(&at);
    for (int32_t i = 0; i < traced->output_count; i++)
        if (traced->outputs[i])
            terms[traced->outputs[i]->index] = at.outputs[i];
}

void trace_graph(trace *tracer, const graph *partition, term **terms) {
    for (int32_t i = 0; i < partition->node_count; i++)
        trace_node(tracer, &partition->nodes[i], terms);
    set_failure_subject(NULL);
}
