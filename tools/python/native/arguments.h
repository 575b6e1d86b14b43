/* Sorting Python's arguments into inputs, outputs, attributes and options. */
#ifndef TENON_NATIVE_ARGUMENTS_H
#define TENON_NATIVE_ARGUMENTS_H

#include "native.h"

/* A name that an argument may have: that of an output, or else of an input, an attribute or both. */
typedef struct parameter {
    PyObject *name;    /* Interned, so that names are compared by address. */
    int input, output; /* The position among the inputs or the outputs, or -1. */
    const char *attr_name;
    uint32_t attr_type;

    /* A Python number in this input's place takes the dtype of the first tensor among `like_inputs`, or else
     * `number_dtype`. If that is 0, the number keeps its natural dtype. */
    uint32_t like_inputs;
    tn_dtype number_dtype;
    const char *dtype_attr; /* If the call has this attribute, its value replaces number_dtype. */
    int converts_numpy_scalars;
} parameter;

/* The inputs come first, in their order. */
typedef struct signature {
    const char *op;
    int input_count, output_count, count;
    int is_variadic;
    uint32_t required_outputs; /* A bit for each. */
    parameter parameters[MAX_PARAMETERS];
} signature;

/* The struct points into itself, and borrows its references from the arguments. */
typedef struct sorted_call {
    int input_count;
    PyObject *inputs[TN_MAX_INPUTS]; /* NULL for an absent input. */
    value_kind kinds[TN_MAX_INPUTS];
    int output_count;
    PyObject
        *outputs[TN_MAX_OUTPUTS]; /* NULL for an absent output, and None for an output that is to be made. */
    const char *backends;
    PyObject *stream;
    uint32_t attr_count;
    tn_attr attrs[MAX_PARAMETERS];
    int64_t lists[MAX_PARAMETERS][TN_MAX_LIST];
    PyObject *kept; /* NULL, or a list of what the package has converted. */
} sorted_call;

static inline bool is_tensor(value_kind kind) {
    return kind == ARRAY || kind == CONSTANT || kind == TORCH_TENSOR || kind == OTHER_TENSOR;
}

static inline const parameter *input_parameter(const signature *known, int index) {
    return &known->parameters[index < known->input_count ? index : known->input_count - 1];
}

/* Gives false with an exception. Either way, `kept` must be released. */
bool sort_arguments(const signature *known, PyObject *positional, PyObject *named, sorted_call *call);

/* Steals the reference, and keeps the object alive with the call. Gives the object, or NULL with an
 * exception. */
PyObject *keep(sorted_call *call, PyObject *object);

#endif
