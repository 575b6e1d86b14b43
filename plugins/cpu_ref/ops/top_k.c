/* top_k: each line along the axis is sorted in the workspace, and its first k are taken. NaN is the largest
 * value, the two zeros are equal, and of equal values the one with the lower index comes first. */
#include <stdlib.h>

#include "../engine/ref.h"

typedef struct entry {
    long double value; /* It holds every i64. */
    int64_t index;
} entry;

/* Negative if a has the smaller value. */
static int compare_values(const entry *a, const entry *b) {
    if (isnan(a->value) || isnan(b->value))
        return (isnan(a->value) != 0) - (isnan(b->value) != 0);
    return (a->value > b->value) - (a->value < b->value);
}

static int break_tie(int order, const entry *a, const entry *b) {
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

static int smallest_first(const void *a, const void *b) {
    return break_tie(compare_values(a, b), a, b);
}

static int largest_first(const void *a, const void *b) {
    return break_tie(-compare_values(a, b), a, b);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    /* A broadcast axis may be far longer than memory. */
    const int64_t length = call->inputs[0]->shape[call->params[TN_TOP_K_AXIS].i];
    if (length > INT64_MAX / (int64_t)sizeof(entry))
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory: the axis is too long to sort");
    prepared->workspace_size = (uint64_t)length * sizeof(entry);
    return TN_OK;
}

static tn_status top_k(const tn_call *call) {
    const tn_tensor *x = call->inputs[0], *values = call->outputs[0], *indices = call->outputs[1];
    const int32_t axis = (int32_t)call->params[TN_TOP_K_AXIS].i;
    const int64_t length = x->shape[axis];
    entry *entries = call->workspace;

    for (int64_t line = 0; line < tn_tensor_count(x) / length; line++) {
        for (int64_t i = 0; i < length; i++) {
            const char *address = line_element(x, axis, line, i);
            entries[i].index = i;
            if (tn_dtype_is_float(x->dtype))
                entries[i].value = tn_load_float(address, x->dtype);
            else
                entries[i].value = (long double)tn_load_integer(address, x->dtype);
        }
        qsort(entries, (size_t)length, sizeof *entries,
              call->params[TN_TOP_K_LARGEST].i ? largest_first : smallest_first);

        for (int64_t i = 0; i < values->shape[axis]; i++) {
            memcpy(line_element(values, axis, line, i), line_element(x, axis, line, entries[i].index),
                   (size_t)tn_dtype_size(x->dtype));
            tn_store_integer(line_element(indices, axis, line, i), TN_I64, entries[i].index);
        }
    }
    return TN_OK;
}

REF_KERNEL(top_k, .dtypes = TN_DTYPES(TN_INTEGERS, TN_FLOATS), .prepare = prepare, .run = top_k);
