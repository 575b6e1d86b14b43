#include "initializers.h"

#include <stdlib.h>
#include <string.h>

#include "graph/ir/term.h"
#include "read_graph.h"

typedef struct named_weight {
    struct named_weight *next;
    const value *first_use;
    file_place place;
} named_weight;

static bool is_weight(const value *constant) {
    return count_of(&constant->shape) > SMALL_COUNT && !constant->decides_shape;
}

static lent_values owned(const value *constant, void *data) {
    return (lent_values){tensor_at(data, constant->dtype, &constant->shape, NULL), free, data};
}

static void release_value(void *shared) {
    ort->ReleaseValue(shared);
}

/* ONNX Runtime may drop its initializers once the session is made, and copying them would double the model
 * until then. A sequence shares the ownership of its elements. */
static lent_values shared(const value *constant, const OrtValue *initializer, const void *data) {
    size_t bytes = dense_bytes(constant->dtype, &constant->shape);
    if ((uintptr_t)data % (uintptr_t)tn_dtype_size(constant->dtype) != 0)
        return owned(constant, memcpy(allocate_or_fail(bytes), data, bytes));
    OrtValue *sequence;
    ort_check(ort->CreateValue(&initializer, 1, ONNX_TYPE_SEQUENCE, &sequence));
    return (lent_values){tensor_at(data, constant->dtype, &constant->shape, NULL), release_value, sequence};
}

static void take_value(session *owner, value *constant, const OrtValue *initializer) {
    ort_tensor given = read_tensor(initializer);
    if (given.dtype != constant->dtype)
        invalid("the initializer '%s' must be %s", constant->name, tn_dtype_name(constant->dtype));
    constant->shape = given.shape;
    constant->weight = NULL;
    if (is_weight(constant))
        constant->weight =
            weight_create(&owner->tenon, &owner->weights, shared(constant, initializer, given.data));
    else
        constant->data = copy_into(&owner->memory, given.data, dense_bytes(given.dtype, &given.shape));
}

static void take_from_graph(session *owner, value *constant) {
    const OrtValue *initializer;
    ort_check(ort->ValueInfo_GetInitializerValue(original_of(constant), &initializer));
    if (!initializer)
        fail(TN_FAILED, "ONNX Runtime gives no data for the initializer '%s'", constant->name);
    take_value(owner, constant, initializer);
}

static file_place take_from_file(session *owner, value *constant, const external_data *source) {
    file_place place;
    constant->shape = declared_shape(original_of(constant));
    size_t bytes = dense_bytes(constant->dtype, &constant->shape);
    if (is_weight(constant)) {
        void *data = read_external_data(source, bytes, &place);
        constant->weight = weight_create(&owner->tenon, &owner->weights, owned(constant, data));
    } else {
        void *kept = allocate_in(&owner->memory, bytes);
        void *data = read_external_data(source, bytes, &place);
        constant->data = memcpy(kept, data, bytes);
        free(data);
    }
    return place;
}

static const named_weight *weight_named(const compiled_together *batch, const char *name) {
    const named_weight *found = batch->weights;
    while (found && strcmp(found->first_use->name, name) != 0)
        found = found->next;
    return found;
}

static file_place read_constant(compiled_together *batch, const OrtGraph *original, value *constant,
                                bool is_passed) {
    const named_weight *earlier = weight_named(batch, constant->name);
    if (earlier && !constant->decides_shape) {
        constant->shape = earlier->first_use->shape;
        constant->weight = earlier->first_use->weight;
        return earlier->place;
    }
    named_weight added = {.next = batch->weights, .first_use = constant};
    external_data source = find_external_data(original, original_of(constant), &batch->scratch);
    if (source.path)
        added.place = take_from_file(batch->owner, constant, &source);
    else if (!is_passed)
        take_from_graph(batch->owner, constant);
    if (constant->weight)
        batch->weights = copy_into(&batch->scratch, &added, sizeof added);
    return added.place;
}

void read_initializers(compiled_together *batch, const OrtGraph *original, const graph *copy,
                       passed_initializers *passed) {
    bool *is_done = NEW(&batch->scratch, bool, copy->value_count);
    for (passed_initializer *each = passed->items; each < passed->items + passed->count; each++) {
        each->place = read_constant(batch, original, each->constant, true);
        is_done[each->constant->index] = true;
    }
    for (const node *each = copy->nodes; each < copy->nodes + copy->node_count; each++)
        for (int32_t i = 0; i < each->input_count; i++) {
            value *input = each->inputs[i];
            if (!input || !input->is_constant || is_done[input->index])
                continue;
            read_constant(batch, original, input, false);
            is_done[input->index] = true;
        }
}

/* Partitions that get the same memory share a weight. */
static void take_from_run(session *owner, value *constant, const OrtValue *input) {
    ort_tensor given = read_tensor(input);
    constant->shape = given.shape;
    for (weight *each = owner->weights; each && is_weight(constant); each = each->next)
        if (each->passed_at == given.data &&
            weight_bytes(each) == (int64_t)dense_bytes(constant->dtype, &given.shape)) {
            constant->weight = each;
            return;
        }
    take_value(owner, constant, input);
    if (constant->weight)
        constant->weight->passed_at = given.data;
}

void read_passed_initializers(session *owner, const OrtKernelContext *kernel,
                              const passed_initializers *passed, arena *scratch) {
    const struct mapping *mappings = NULL;
    for (const passed_initializer *each = passed->items; each < passed->items + passed->count; each++) {
        const OrtValue *input;
        ort_check(ort->KernelContext_GetInput(kernel, each->input, &input));
        if (each->place.inode && !mappings)
            mappings = read_mappings(scratch);
        bool is_read_already = is_mapped_at(mappings, read_tensor(input).data, each->place);
        if (!is_read_already)
            take_from_run(owner, each->constant, input);
    }
}
