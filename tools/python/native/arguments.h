/* Python arguments as a request. */
#ifndef TENON_NATIVE_ARGUMENTS_H
#define TENON_NATIVE_ARGUMENTS_H

#include "native.h"

/* A name that an argument may have. Either part may be missing. */
typedef struct parameter {
    PyObject *name; /* Interned, so that it is compared by its address. */
    int input;      /* -1 if it is only an attribute. */
    const char *attr_name;
    uint32_t attr_type;

    /* A Python number as this input takes the dtype of the first tensor among these inputs, or else that one,
     * or if that is 0 its own. */
    uint32_t like_inputs;
    tn_dtype number_dtype;
    bool converts_numpy_scalars;
} parameter;

/* The inputs come first, in their order. */
typedef struct signature {
    int input_count, count;
    parameter parameters[MAX_PARAMETERS];
} signature;

/* It points into itself, and borrows from the arguments. */
typedef struct parsed_call {
    tn_request request;
    const char *backends;
    PyObject *out;
    PyObject *given[MAX_INPUTS];
    const tn_tensor *inputs[MAX_INPUTS];
    operand operands[MAX_INPUTS];
    tn_attr attrs[MAX_PARAMETERS];
    int64_t lists[MAX_PARAMETERS][MAX_LIST], listed_inputs[MAX_INPUTS][MAX_LIST];
} parsed_call;

/* Gives false, with no exception, for a call that the general path must take. The request has no operator or
 * outputs yet. */
bool parse_call(const signature *known, PyObject *positional, PyObject *named, parsed_call *call);

#endif
