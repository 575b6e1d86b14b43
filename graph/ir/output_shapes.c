/* The common operators follow their schema's shape rule, which keeps the inputs' own expressions. For any
 * other, the lengths are a function that asks the core again for each new set of sizes. What a rule does not
 * check is checked when the call is prepared. */
#include "output_shapes.h"

#include <string.h>

#include "call_forms.h"

/* Broadcasts the first `rank` axes of `operand` into `joint`, whose rank is at least that. */
static void broadcast_into(shape *joint, const shape *operand, int32_t rank) {
    for (int32_t back = 1; back <= rank; back++) {
        dim *length = &joint->axes[joint->rank - back];
        dim given = operand->axes[rank - back];
        if (dim_is(*length, 1))
            *length = given;
        else if (!dim_is(given, 1))
            dim_equal(*length, given);
    }
}

static shape ones(int32_t rank) {
    shape dims = {0};
    while (dims.rank < rank)
        shape_append(&dims, fixed(1));
    return dims;
}

static shape broadcast_shape(node_list inputs, int32_t rank) {
    shape joint = ones(rank);
    for (int32_t i = 0; i < inputs.count; i++)
        if (inputs.items[i])
            broadcast_into(&joint, &inputs.items[i]->shape, inputs.items[i]->shape.rank);
    return joint;
}

static shape product_shape(const shape *a, const shape *b) {
    dim_equal(length_from_end(a, 0), length_from_end(b, b->rank > 1));

    shape joint = ones((a->rank > b->rank ? a->rank : b->rank) - 2);
    broadcast_into(&joint, a, a->rank - 2);
    broadcast_into(&joint, b, b->rank - 2);
    if (a->rank > 1)
        shape_append(&joint, length_from_end(a, 1));
    if (b->rank > 1)
        shape_append(&joint, length_from_end(b, 0));
    return joint;
}

static shape attention_shape(const shape *q, const shape *v) {
    return SHAPE(q->axes[0], q->axes[1], q->axes[2], v->axes[3]);
}

static bool packs_last_axis(operation op) {
    for (const tn_attr *attr = op.attrs; attr < op.attrs + op.attr_count; attr++)
        if (strcmp(attr->name, "bits") == 0)
            return attr->value.i == 4;
    return false;
}

/* False if the operator has none of these rules. */
static bool follow_rule(operation op, node_list inputs, shape *output) {
    const shape *first = &inputs.items[0]->shape;
    switch (schema_of(op)->shape_rule) {
    case TN_SHAPE_OF_FIRST:
        if (packs_last_axis(op))
            return false;
        *output = *first;
        return true;
    case TN_SHAPE_BROADCAST:
        *output = broadcast_shape(inputs, output->rank);
        return true;
    case TN_SHAPE_MATMUL:
    case TN_SHAPE_LINEAR:
        *output = product_shape(first, &inputs.items[1]->shape);
        return true;
    case TN_SHAPE_LINEAR_BLOCKED:
        *output = *first;
        output->axes[output->rank - 1] = inputs.items[1]->shape.axes[0];
        return true;
    case TN_SHAPE_ATTENTION:
        *output = attention_shape(first, &inputs.items[2]->shape);
        return true;
    default:
        return false;
    }
}

static tn_context *context_knowing(const trace *tracer, operation op) {
    return op.vendors_schema ? tracer->tenon->context : tracer->tenon->internal_context;
}

/* A dim_function of a signature. The results are the lengths. */
static bool describe_output(const void *context, const int64_t *signature, int32_t count, int64_t *results) {
    request_builder builder;
    tn_tensor *output;
    read_signature(signature, NULL, &builder);
    uint32_t index = (uint32_t)(OUTPUT_SHAPE - signature[0]);
    if (tn_output_describe((tn_context *)context, &builder.request, index, &output) != TN_OK)
        return false;

    bool has_rank = output->rank == count;
    if (has_rank)
        memcpy(results, output->shape, (size_t)count * sizeof *results);
    tn_tensor_destroy(output);
    return has_rank;
}

static void ask_the_core(trace *tracer, operation op, node_list inputs, int32_t index, shape *output) {
    call_form form = form_of_inputs(tracer, op, inputs);
    dim_list *signature = signature_of(tracer->env, OUTPUT_SHAPE - index, &form);
    dim_apply(tracer->env, describe_output, context_knowing(tracer, op), signature, output->rank,
              output->axes);
    for (int32_t axis = 0; axis < output->rank; axis++)
        output->axes[axis] = specialize_0_and_1(output->axes[axis]);
}

shape infer_output(trace *tracer, operation op, node_list inputs, int32_t index, tn_dtype *dtype) {
    traced_request described;
    tn_tensor *traced;
    describe_traced(op, inputs, (node_list){0}, &described);
    check(tn_output_describe(context_knowing(tracer, op), &described.request, (uint32_t)index, &traced));
    *dtype = traced->dtype;
    shape output = fixed_shape(traced->shape, traced->rank);
    tn_tensor_destroy(traced);

    if (index > 0 || !follow_rule(op, inputs, &output))
        ask_the_core(tracer, op, inputs, index, &output);
    return output;
}
