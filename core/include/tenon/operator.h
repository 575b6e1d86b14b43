/* Defining an operator. <tenon/plugin.h> and <tenon/tenon.h> include this file. */
#ifndef TENON_OPERATOR_H
#define TENON_OPERATOR_H

#include <tenon/schema.h>

typedef struct tn_host tn_host;
typedef struct tn_call tn_call;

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

    /* What kernels get. For a vendor's operator they start as the attributes, and resolve may change them.
     * The core copies any string or list. */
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

enum {
    /* The inputs that have the first input's shape may have any other shape together, as in an elementwise
       operator. */
    TN_SAMPLE_ANY_SHAPE = 1,
    TN_SAMPLE_NAN = 2,       /* Some elements are NaN. */
    TN_SAMPLE_ANY_VALUE = 4, /* Some are NaN, infinite or anywhere else outside the range. */

    /* Each length may change, wherever it occurs, to any other that resolve accepts. The bound must still
       hold. */
    TN_SAMPLE_ANY_SIZE = 8
};

/* A call from which conformance makes its cases, by varying the data, the layouts and the threads. */
typedef struct tn_sample {
    uint32_t size;
    uint32_t flags;

    /* The inputs in schema order, and then attributes: "T[2,3] i32[5]@0:2 - i64{0,1} axis=1". T is the dtype
     * under test, a dash skips an optional input, @ gives an input a range of its own, and braces give the
     * values of a vector. The reference must not fail on it. */
    const char *call;

    double low, high; /* The range of the inputs' values. If both are 0, it is -10 to 10. */
} tn_sample;

/* An operator that a plugin defines. The core copies all of it while the plugin loads. */
typedef struct tn_operator {
    uint32_t size;
    uint32_t ranked_input; /* The index of the input whose dtype ranks a call. */

    /* Its name is the plugin's `vendor`, a dot, and lower-case letters, digits and '_'. */
    const tn_schema *schema;

    /* Reports a wrong call with tn_fail(call->host, TN_INVALID_ARGUMENT, ...). Called from many threads at
     * once. */
    tn_status (*resolve)(tn_resolution *call);

    /* The definition, with which every kernel is compared, for all the schema's dtypes. It also serves the
     * calls that no kernel takes. Its tensors are row-major, in host memory and apart from each other. It
     * gets the defining plugin's host and instance, and no plan or workspace. */
    tn_status (*reference)(const tn_call *call);

    const tn_sample *const *samples; /* NULL-terminated, and at least one. */

    /* Where the reference gives y, a kernel may differ from it by epsilon * (relative_error * |y| +
     * absolute_error). Epsilon is that of y's dtype, such as 2^-23 for f32. Integers, and any result if both
     * are 0, must be exact. */
    double relative_error, absolute_error;

    /* Optional. The call that `tenon bench` and `tenon tune` time, in place of the first sample's. */
    const char *benchmark;

    /* Optional. The number of params, if resolve makes more than one for each attribute. */
    uint64_t param_count;
} tn_operator;

/* For writing these structs in C: TN_FIELD(.name = "x"), and TN_FIELDS(first, second) for a list of them. */
#define TN_FIELD(...) (&(const tn_field){.size = sizeof(tn_field), __VA_ARGS__})
#define TN_FIELDS(...) ((const tn_field *const[]){__VA_ARGS__, NULL})
#define TN_SAMPLE(...) (&(const tn_sample){.size = sizeof(tn_sample), __VA_ARGS__})
#define TN_SAMPLES(...) ((const tn_sample *const[]){__VA_ARGS__, NULL})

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
