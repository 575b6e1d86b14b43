#include "initializers.h"

#include <stdlib.h>
#include <string.h>

#include "graph/ir/node.h"
#include "read_graph.h"

typedef struct named_weight {
    struct named_weight *next;
    const onnx_value *first_use;
    file_position position;
} named_weight;

static bool is_weight(const onnx_value *constant) {
    return specialize_shape(&constant->shape) > MAX_FOLDED_NUMEL && !constant->decides_shape;
}

/* The data stays valid until `release(holder)`. */
static void make_weight(session *owner, onnx_value *constant, const void *data, void (*release)(void *holder),
                        void *holder) {
    tensor_axes axes;
    shape stored = constant->has_4_bits ? SHAPE(fixed((int64_t)bytes_of(constant))) : constant->shape;
    borrowed_values values = {traced_tensor(data, constant->dtype, &stored, NULL, &axes), release, holder};
    set_weight(constant, weight_create(&owner->tenon, &owner->weights, values), &owner->weights);
}

static void release_value(void *sequence) {
    ort->ReleaseValue(sequence);
}

/* ONNX Runtime may drop its initializers once the session is made, and copying them would double the model's
 * memory until then. A sequence shares the ownership of its elements, so a sequence of one keeps an
 * initializer alive. Only misaligned data is copied. */
static void share_with_runtime(session *owner, onnx_value *constant, const OrtValue *initializer,
                               const void *data) {
    if ((uintptr_t)data % (uintptr_t)tn_dtype_size(constant->dtype) != 0) {
        void *aligned = memcpy(allocate_or_fail(bytes_of(constant)), data, bytes_of(constant));
        make_weight(owner, constant, aligned, free, aligned);
        return;
    }

    OrtValue *sequence;
    ort_check(ort->CreateValue(&initializer, 1, ONNX_TYPE_SEQUENCE, &sequence));
    make_weight(owner, constant, data, release_value, sequence);
}

static void take_value(session *owner, onnx_value *constant, const OrtValue *initializer) {
    ort_tensor given = read_tensor(initializer);
    if ((constant->has_4_bits ? given.dtype_of_4_bits : given.dtype) != constant->dtype)
        invalid("the initializer '%s' must be %s", constant->name, tn_dtype_name(constant->dtype));

    constant->shape = fixed_shape(given.lengths, given.rank);
    set_weight(constant, NULL, &owner->weights);
    if (is_weight(constant))
        share_with_runtime(owner, constant, initializer, given.data);
    else
        constant->data = copy_into(&owner->memory, given.data, bytes_of(constant));
}

static void take_from_graph(session *owner, onnx_value *constant) {
    const OrtValue *initializer;
    ort_check(ort->ValueInfo_GetInitializerValue(original_of(constant), &initializer));
    if (!initializer)
        fail(TN_FAILED, "ONNX Runtime gives no data for the initializer '%s'", constant->name);
    take_value(owner, constant, initializer);
}

static file_position take_from_file(session *owner, onnx_value *constant, const external_data *source) {
    file_position position;
    constant->shape = declared_shape(original_of(constant));
    size_t bytes = bytes_of(constant);

    if (is_weight(constant)) {
        void *data = read_external_data(source, bytes, &position);
        make_weight(owner, constant, data, free, data);
    } else {
        void *kept = allocate_in(&owner->memory, bytes);
        void *data = read_external_data(source, bytes, &position);
        constant->data = memcpy(kept, data, bytes);
        free(data);
    }
    return position;
}

static const named_weight *weight_named(const compile_batch *batch, const char *name) {
    const named_weight *found = batch->weights;
    while (found && strcmp(found->first_use->name, name) != 0)
        found = found->next;
    return found;
}

/* Returns where the external data was read from, or all zeros. */
static file_position read_constant(compile_batch *batch, const OrtGraph *original, onnx_value *constant,
                                   bool is_passed) {
    const named_weight *earlier = weight_named(batch, constant->name);
    if (earlier && !constant->decides_shape) {
        constant->shape = earlier->first_use->shape;
        set_weight(constant, earlier->first_use->weight, &batch->owner->weights);
        return earlier->position;
    }

    named_weight added = {.next = batch->weights, .first_use = constant};
    external_data source = find_external_data(original, original_of(constant), &batch->scratch);
    if (source.path)
        added.position = take_from_file(batch->owner, constant, &source);
    else if (!is_passed)
        take_from_graph(batch->owner, constant);
    if (constant->weight)
        batch->weights = copy_into(&batch->scratch, &added, sizeof added);
    return added.position;
}

void read_initializers(compile_batch *batch, const OrtGraph *original, const onnx_graph *copy,
                       passed_initializers *passed) {
    bool *is_done = NEW(&batch->scratch, bool, copy->value_count);
    for (passed_initializer *each = passed->items; each < passed->items + passed->count; each++) {
        each->position = read_constant(batch, original, each->constant, true);
        is_done[each->constant->index] = true;
    }

    for (const onnx_node *each = copy->nodes; each < copy->nodes + copy->node_count; each++)
        for (int32_t i = 0; i < each->input_count; i++) {
            onnx_value *input = each->inputs[i];
            if (!input || !input->is_constant || is_done[input->index])
                continue;
            read_constant(batch, original, input, false);
            is_done[input->index] = true;
        }
}

/* Partitions that get the same memory share a weight. */
static void take_from_run(session *owner, onnx_value *constant, const OrtValue *input) {
    ort_tensor given = read_tensor(input);
    constant->shape = fixed_shape(given.lengths, given.rank);
    for (weight *each = owner->weights; each && is_weight(constant); each = each->next)
        if (each->passed_address == given.data && weight_bytes(each) == (int64_t)bytes_of(constant)) {
            set_weight(constant, each, &owner->weights);
            return;
        }

    take_value(owner, constant, input);
    if (constant->weight)
        constant->weight->passed_address = given.data;
}

void read_passed_initializers(session *owner, const OrtKernelContext *kernel,
                              const passed_initializers *passed, arena *scratch) {
    const struct mapping *mappings = NULL;
    for (const passed_initializer *each = passed->items; each < passed->items + passed->count; each++) {
        const OrtValue *input;
        ort_check(ort->KernelContext_GetInput(kernel, each->input, &input));
        if (each->position.inode && !mappings)
            mappings = read_mappings(scratch);

        /* If the run passes the mapped bytes that take_from_file has read, nothing has replaced the
         * initializer. */
        bool is_read_already = is_mapped_at(mappings, read_tensor(input).data, each->position);
        if (!is_read_already)
            take_from_run(owner, each->constant, input);
    }
}
