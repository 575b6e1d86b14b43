#include "saved_call.h"

#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/convert.h>

typedef struct owned_tensor {
    tn_tensor tensor;
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
    _Alignas(16) char data[];
} owned_tensor;

static tn_tensor *row_major_like(arena *memory, const tn_tensor *like) {
    owned_tensor *copy =
        arena_allocate(memory, sizeof *copy + (size_t)(tn_tensor_count(like) * tn_dtype_size(like->dtype)));
    if (!copy)
        return NULL;

    copy->tensor = tn_tensor_of(copy->data, like->dtype, like->rank, copy->shape);
    copy->tensor.strides = copy->strides;
    uint64_t stride = 1;
    for (int32_t axis = like->rank - 1; axis >= 0; axis--) {
        copy->shape[axis] = like->shape[axis];
        copy->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)like->shape[axis];
    }
    return &copy->tensor;
}

tn_tensor *row_major_copy(arena *memory, const tn_tensor *source) {
    tn_tensor *copy = row_major_like(memory, source);
    size_t size = (size_t)tn_dtype_size(source->dtype);
    int64_t count = tn_tensor_count(source);
    if (!copy || count == 0)
        return copy;

    if (source->rank == 0 ||
        memcmp(source->strides, copy->strides, (size_t)source->rank * sizeof(int64_t)) == 0)
        memcpy(copy->data, tn_element_at(source, 0), (size_t)count * size);
    else
        for (int64_t i = 0; i < count; i++)
            memcpy((char *)copy->data + (size_t)i * size, tn_element_at(source, i), size);
    return copy;
}

static bool is_default(const tn_field *field, tn_value value) {
    tn_value usual = field->default_value;
    if (value.type != usual.type)
        return false;
    if (value.type == TN_VALUE_STRING)
        return strcmp(value.string, usual.string) == 0;
    return value.type != TN_VALUE_LIST && value.u == usual.u;
}

static tn_status save_value(arena *memory, tn_value value, tn_value *saved) {
    *saved = value;
    if (value.type == TN_VALUE_STRING) {
        saved->string = arena_format(memory, "%s", value.string);
        return saved->string ? TN_OK : out_of_memory();
    }
    if (value.type != TN_VALUE_LIST)
        return TN_OK;

    int64_t *items = arena_allocate(memory, value.count * sizeof *items);
    for (uint32_t i = 0; items && i < value.count; i++)
        items[i] = value.list[i];
    saved->list = items;
    return items ? TN_OK : out_of_memory();
}

static tn_status save_attrs(const checked_call *checked, saved_call *saved) {
    const op_type *op = checked->op;
    bool has_free_dtype = op->schema.inputs[op->schema.ranked_input]->flags & TN_FIELD_HOST;
    for (uint32_t i = 0; op->schema.attrs[i]; i++) {
        const tn_field *field = op->schema.attrs[i];
        tn_value value = checked->resolved.attrs[i];
        /* Without a dtype, the recorded call would depend on the context's default. */
        if (has_free_dtype && field->type == TN_VALUE_DTYPE && !given(value))
            value = tn_dtype_value(checked->resolved.resolution.dtype);
        if (!(field->flags & TN_FIELD_RUN_TIME) && !is_default(field, value))
            TRY(save_value(&saved->memory, value, &saved->attrs[i]));
    }
    return TN_OK;
}

/* Tenon's operators read the repeats of a variadic input one after another, so the repeats can be saved as a
 * single vector. */
static tn_status join_repeats(saved_call *saved) {
    uint32_t first = field_count(saved->op->schema.inputs) - 1;
    int64_t values[TN_MAX_LIST], count = 0;
    for (uint32_t i = first; i < saved->input_count; i++) {
        const tn_tensor *repeat = saved->host_inputs[i];
        for (int64_t k = 0; repeat && k < tn_tensor_count(repeat) && count < TN_MAX_LIST; k++)
            values[count++] = tn_load_integer(tn_element_at(repeat, k), repeat->dtype);
    }

    tn_tensor joined = tn_tensor_of(values, TN_I64, 1, &count);
    joined.strides = (int64_t[]){1};
    saved->host_inputs[first] = row_major_copy(&saved->memory, &joined);
    saved->input_count = first + 1;
    return saved->host_inputs[first] ? TN_OK : out_of_memory();
}

static tn_status save(const checked_call *checked, saved_call *saved) {
    saved->op = checked->op;
    saved->input_count = checked->resolved.resolution.input_count;
    for (uint32_t i = 0; i < saved->input_count; i++) {
        if (checked->constants[i])
            saved->constant_inputs |= 1U << i;
        if (!checked->resolved.inputs[i] || !(input_field(checked->op, i)->flags & TN_FIELD_HOST))
            continue;
        saved->host_inputs[i] = row_major_copy(&saved->memory, checked->resolved.inputs[i]);
        if (!saved->host_inputs[i])
            return out_of_memory();
    }

    /* A line of a call list has at most TN_MAX_INPUT_FIELDS inputs. */
    if (saved->input_count > TN_MAX_INPUT_FIELDS && !checked->op->definer)
        TRY(join_repeats(saved));
    return save_attrs(checked, saved);
}

tn_status saved_call_make(const checked_call *checked, saved_call **saved) {
    *saved = calloc(1, sizeof **saved);
    return *saved ? save(checked, *saved) : out_of_memory();
}

void saved_call_free(saved_call *saved) {
    if (saved)
        arena_free(&saved->memory);
    free(saved);
}
