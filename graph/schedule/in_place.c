#include "in_place.h"

#include "graph/ir/views.h"

bool is_unchanged_input(const trace *tracer, const graph_argument *output) {
    return output->alias != NO_ALIAS && skip_reshapes(output->value) == tracer->inputs[output->alias].value;
}

node *writer_of(const graph_argument *output) {
    node *writer = output->value;
    while (writer->kind == RESHAPE || writer->kind == BITCAST)
        writer = writer->operands[0];

    if (is_row_major(&output->value->shape, &output->layout))
        return writer->kind == CALL || writer->kind == EXTRA_OUTPUT || writer->kind == CONCAT ? writer : NULL;
    bool keeps_axes =
        writer->dtype == output->value->dtype && same_shape(&writer->shape, &output->value->shape);
    return writer->kind == CALL && keeps_axes ? writer : NULL;
}

static bool reads_input(const node *reader) {
    for (int32_t i = 0; i < reader->operand_count; i++)
        if (reader->operands[i] && reader->operands[i]->views_input)
            return true;
    return false;
}

/* Whether the operator allows each operand that views the input to be its output too. */
static bool runs_in_place(const node *writer, const node *input) {
    if (writer->kind != CALL || !same_shape(&writer->shape, &input->shape))
        return false;
    const tn_field *const *fields = schema_of(writer->call.op)->inputs;
    for (int32_t i = 0; i < writer->operand_count; i++) {
        const node *operand = writer->operands[i];
        if (operand && operand->views_input && (operand != input || !(fields[i]->flags & TN_FIELD_IN_PLACE)))
            return false;
    }
    return true;
}

bool needs_snapshot(const trace *tracer, const graph_argument *input) {
    if (input->alias < 0)
        return input->alias == PARTIAL_ALIAS;
    const graph_argument *output = &tracer->outputs[input->alias];
    if (is_unchanged_input(tracer, output))
        return false;

    /* A later output of a call is written by the call itself, and never in place. */
    const node *writer = writer_of(output);
    const node *writing_call = writer && writer->kind == EXTRA_OUTPUT ? writer->operands[0] : writer;
    bool is_written = false;
    for (node *next = tracer->first; next; next = next->next) {
        bool reads = next->use_count > 0 && reads_input(next);
        next->views_input = next == input->value || (reads && is_view(next));
        if (reads && !is_view(next) &&
            (is_written || (next == writing_call && !runs_in_place(writer, input->value))))
            return true;
        is_written |= next == writing_call;
    }

    /* The outputs that are views of the input are copied last. */
    for (int32_t i = 0; i < tracer->output_count; i++)
        if (tracer->outputs[i].value->views_input)
            return true;
    return false;
}
