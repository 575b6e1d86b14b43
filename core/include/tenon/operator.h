/* Defining an operator. Include <tenon/plugin.h>, not this file. */
#ifndef TENON_OPERATOR_H
#define TENON_OPERATOR_H

#include <tenon/schema.h>

typedef struct tn_host tn_host;

enum { TN_MAX_RANK = 16 };

typedef struct tn_output_shape {
    tn_dtype dtype;
    int32_t rank;
    int64_t shape[TN_MAX_RANK];
} tn_output_shape;

/* One call on its way from the caller to a kernel. An operator's resolve function checks what the schema
 * cannot say, and gives each output its dtype and shape. It does the thinking, so that no kernel has to.
 *
 * The core has already checked every descriptor, that required inputs and attributes are present, that
 * attributes have their types, and that the ranked input has one of the schema's dtypes. */
typedef struct tn_resolution tn_resolution;
struct tn_resolution {
    uint32_t size;
    uint32_t input_count;
    const tn_host *host; /* Of the backend that defines the operator, for tn_fail. */

    /* In schema order, and NULL where absent. Only host inputs have data. */
    const tn_tensor *const *inputs;

    /* In schema order. One that is not given has its default, or is none. */
    const tn_value *attrs;

    /* For resolve to fill: one for each output of the schema, optional ones too. */
    tn_output_shape *outputs;

    /* For resolve to fill: what kernels get. The core copies any string or list. */
    tn_value *params;

    /* Room for `list_capacity` numbers, which list params may point into. */
    int64_t *list;
    uint32_t list_capacity;

    tn_dtype default_dtype; /* The context's. */
    tn_dtype dtype;         /* By which the call is ranked. It starts as the ranked input's. */
    uint32_t version;       /* The oldest of the operator that can express this call. It starts as 1. */

    /* Logs a warning when the call is prepared. */
    void (*warn)(tn_resolution *call, const char *message);
};

/* Gives an output the dtype and shape of a tensor. */
static inline void tn_output_like(tn_output_shape *output, const tn_tensor *tensor) {
    output->dtype = tensor->dtype;
    output->rank = tensor->rank;
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        output->shape[axis] = tensor->shape[axis];
}

/* The element at a row-major position of a tensor in host memory that the core has handed you. */
static inline void *tn_element_at(const tn_tensor *tensor, int64_t position) {
    int64_t offset = 0;
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += position % tensor->shape[axis] * tensor->strides[axis];
        position /= tensor->shape[axis];
    }
    return (char *)tensor->data + tensor->byte_offset + offset * tn_dtype_size(tensor->dtype);
}

#endif
