#include "listing.h"

#include "graph/ir/calls.h"
#include "graph/ir/folding.h"
#include "graph/ir/views.h"

/* What an instruction has made. Only a call has more than the first. */
typedef struct results {
    node *outputs[TN_MAX_OUTPUTS];
} results;

/* An instruction's operands and sizes, in one trace. */
typedef struct arguments {
    node_list operands;
    const dim *sizes;
} arguments;

static arguments arguments_of(trace *tracer, const instruction *next, const results *made, const dim *given) {
    node **operands = NEW(tracer->memory, node *, next->operand_count);
    for (int32_t i = 0; i < next->operand_count; i++)
        if (next->operands[i] != ABSENT_OPERAND)
            operands[i] = made[next->operands[i]].outputs[0];

    dim *sizes = NEW(tracer->memory, dim, next->size_count);
    for (int32_t i = 0; i < next->size_count; i++) {
        const listed_size size = next->sizes[i];
        sizes[i] = size.is_given ? specialize_0_and_1(given[size.value]) : fixed(size.value);
    }
    return (arguments){{operands, next->operand_count}, sizes};
}

static const int64_t *as_numbers(trace *tracer, const dim *sizes, int32_t count) {
    int64_t *numbers = NEW(tracer->memory, int64_t, count);
    for (int32_t i = 0; i < count; i++)
        numbers[i] = specialize(sizes[i]);
    return numbers;
}

/* The comparison also tells the trace which lengths are fixed, and which are the same. */
static node *checked_input(node *input, const shape *expected) {
    if (!same_shape(&input->shape, expected))
        invalid("an input is %s, where PyTorch has traced %s", SHAPE_TEXT(&input->shape),
                SHAPE_TEXT(expected));
    return input;
}

static node *weight_node(trace *tracer, const instruction *next, const shape *dims) {
    if (specialize_shape(dims) <= MAX_FOLDED_NUMEL) {
        void *values = allocate_in(tracer->memory, (size_t)weight_bytes(next->values));
        weight_read(tracer->tenon, next->values, values);
        return folded(tracer, next->dtype, dims, values);
    }

    node *added = add_node(tracer, WEIGHT, next->dtype, dims, (node_list){0});
    added->weight = next->values;
    return added;
}

static void add_call(trace *tracer, const instruction *next, arguments given, results *made) {
    call_for_outputs(tracer, next->op, given.operands, made->outputs, (int32_t)specialize(given.sizes[0]));

    const tn_dtype dtype = given.operands.items[schema_of(next->op)->ranked_input]->dtype;
    if (!has_kernel(tracer->tenon, next->op.name, dtype))
        fail(TN_UNSUPPORTED, "no backend has %s for %s", next->op.name, tn_dtype_name(dtype));
}

static node *add_view(trace *tracer, const instruction *next, node *x, const dim *sizes) {
    const int32_t rank = x->shape.rank;
    switch (next->kind) {
    case MAKE_RESHAPE:
        return reshaped(tracer, x, shape_from(sizes, next->size_count));
    case MAKE_EXPAND:
        return expanded(tracer, x, shape_from(sizes, next->size_count));
    case MAKE_PERMUTE:
        return transposed(tracer, x, as_numbers(tracer, sizes, rank));
    default:
        return sliced(tracer, x, shape_from(sizes, rank), sizes + rank,
                      as_numbers(tracer, sizes + rank + rank, rank));
    }
}

/* For any instruction but an input, a call and its outputs. */
static node *add_value(trace *tracer, const instruction *next, arguments given) {
    switch (next->kind) {
    case TAKE_WEIGHT: {
        const shape dims = shape_from(given.sizes, next->size_count);
        return weight_node(tracer, next, &dims);
    }
    case MAKE_SCALAR:
        return folded_words(tracer, next->dtype, &(shape){0}, given.sizes);
    case MAKE_VECTOR:
        return folded_words(tracer, next->dtype, &SHAPE(fixed(next->size_count)), given.sizes);
    case MAKE_RANGE:
        return range(tracer, next->dtype, given.sizes[0], given.sizes[1], given.sizes[2]);
    case MAKE_CONCAT:
        return concatenated(tracer, given.operands, specialize(given.sizes[0]));
    default:
        return add_view(tracer, next, given.operands.items[0], given.sizes);
    }
}

static void trace_listing(const graph_source *source, trace *tracer, node *const *inputs, node **outputs) {
    const listing *self = (const listing *)source;
    const dim *sizes = elements_of(tracer, inputs[self->tensor_inputs]);
    results *made = NEW(tracer->memory, results, self->instruction_count);

    for (int32_t index = 0; index < self->instruction_count; index++) {
        const instruction *next = &self->instructions[index];
        tracer->origin = next->origin;
        set_failure_subject(next->origin->subject);
        const arguments given = arguments_of(tracer, next, made, sizes);

        if (next->kind == TAKE_INPUT) {
            const shape expected = shape_from(given.sizes, next->size_count);
            made[index].outputs[0] = checked_input(*inputs++, &expected);
        } else if (next->kind == MAKE_CALL) {
            add_call(tracer, next, given, &made[index]);
        } else if (next->kind == PICK_OUTPUT) {
            made[index].outputs[0] = made[next->operands[0]].outputs[specialize(given.sizes[0])];
        } else {
            made[index].outputs[0] = add_value(tracer, next, given);
        }
    }
    set_failure_subject(NULL);

    for (int32_t i = 0; i < source->output_count; i++) {
        tracer->origin = self->instructions[self->outputs[i]].origin;
        outputs[i] = add_result(tracer, made[self->outputs[i]].outputs[0]);
    }
}

void describe_listing(listing *self, arena *memory) {
    source_input *inputs = NEW(memory, source_input, self->instruction_count + 1);
    int32_t count = 0;
    for (int32_t index = 0; index < self->instruction_count; index++)
        if (self->instructions[index].kind == TAKE_INPUT)
            inputs[count++].dtype = self->instructions[index].dtype;

    self->tensor_inputs = count;
    inputs[count++] = (source_input){TN_I64, .decides_shape = true};
    self->source.input_count = count;
    self->source.inputs = inputs;
    self->source.trace = trace_listing;
}

tn_tensor input_of_sizes(const listing *self, const int64_t *sizes, int64_t *length) {
    *length = self->size_count;
    return tn_tensor_of((void *)sizes, TN_I64, 1, length);
}

tn_tensor *outline_inputs(const listing *self, const int64_t *sizes, arena *memory) {
    tn_tensor *inputs = NEW(memory, tn_tensor, self->tensor_inputs + 1), *next = inputs;
    for (int32_t index = 0; index < self->instruction_count; index++) {
        const instruction *input = &self->instructions[index];
        if (input->kind != TAKE_INPUT)
            continue;

        int64_t *lengths = NEW(memory, int64_t, input->size_count);
        for (int32_t axis = 0; axis < input->size_count; axis++) {
            const listed_size size = input->sizes[axis];
            lengths[axis] = size.is_given ? sizes[size.value] : size.value;
        }
        *next++ = tn_tensor_of(NULL, input->dtype, input->size_count, lengths);
    }
    *next = input_of_sizes(self, sizes, NEW(memory, int64_t, 1));
    return inputs;
}
