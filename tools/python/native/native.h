/* tenon._native: Python's arguments as a request. A usual call runs without a line of Python.
 *
 * The package helps with rare values, and with tensors that are on a device or known only through DLPack.
 * This module does not link libtenon, but takes its functions from the library that the package has opened.
 */
#ifndef TENON_NATIVE_H
#define TENON_NATIVE_H

#include "python_api.h"

#include <stdbool.h>

#include <tenon/tenon.h>

enum { MAX_PARAMETERS = TN_MAX_INPUT_FIELDS + TN_MAX_OUTPUTS + TN_MAX_ATTRS };

/* How this module treats a Python type. _kinds.py has the same numbers. */
typedef enum value_kind {
    OTHER,
    ARRAY,
    CONSTANT,
    TORCH_TENSOR,
    INTEGER,
    REAL,
    NUMPY_INTEGER,
    NUMPY_REAL,
    TRUTH,
    TEXT,
    SEQUENCE,
    NUMPY_OTHER, /* Any other scalar of NumPy's. */
    OTHER_TENSOR /* Of no listed type. Only the package can tell. */
} value_kind;

/* `configure` sets these. */
typedef struct native_state {
    __typeof__(&tn_run) run;
    __typeof__(&tn_plan_run) plan_run;
    __typeof__(&tn_output_describe) output_describe;
    __typeof__(&tn_tensor_destroy) tensor_destroy;
    __typeof__(&tn_dtype_parse) dtype_parse;
    PyObject *kinds;       /* From a type to its value_kind. */
    PyObject *dtype_codes; /* From NumPy's dtypes and scalar types to Tenon's. */
    PyObject *helpers;     /* The module tenon._values. */
    PyObject *asarray;     /* NumPy's. */
    PyObject *after_write; /* Tells a torch tensor that it has changed. */
    struct {
        PyObject *out, *backend, *stream, *address, *requires_grad, *is_neg, *is_conj, *exchange_api;
    } names;
} native_state;

extern native_state native;

value_kind kind_of(PyObject *object);

/* 0 for an object that is not among the dtype_codes. */
tn_dtype code_of_dtype(PyObject *dtype);

/* The struct points into itself. */
typedef struct operand {
    tn_tensor tensor;
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
    int64_t element[2]; /* Of a number. */
} operand;

/* These give false, with no exception, for a value that the package must describe. Only
 * describe_tensor_anywhere takes a tensor on a GPU, which must be PyTorch's. */
bool describe_tensor_anywhere(PyObject *object, value_kind kind, operand *described);
bool describe_tensor(PyObject *object, value_kind kind, operand *described);
bool describe_number(PyObject *number, value_kind kind, tn_dtype dtype, operand *described);

/* Whether an object is a number, or nested lists and tuples of numbers alone. */
bool holds_only_numbers(PyObject *object);

/* PyTorch's current stream on the device of a tensor that has been described. */
bool find_current_stream(PyObject *tensor, tn_device device, void **stream);

/* Whether a call on so many elements is worth releasing the GIL for. */
static inline bool is_long(int64_t elements) {
    enum { MAX_ELEMENTS_UNDER_GIL = 512 };
    return elements > MAX_ELEMENTS_UNDER_GIL;
}

/* Returns NULL, with the library's error raised. */
PyObject *raise_status(tn_status status);

/* Returns false, with tenon.Error raised for an invalid argument. The format is PyErr_Format's. */
bool refuse(const char *format, ...);

/* Whether the exception that is set is a tenon.Error for an invalid argument. */
bool is_refusal(void);

/* The last step of a type's tp_dealloc. */
void free_object(PyObject *object);

extern PyType_Spec operator_spec, bound_plan_spec;

PyObject *export_tensor(PyObject *module, PyObject *arguments);

#endif
