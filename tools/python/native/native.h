/* tenon._native: the usual calls, without a line of Python.
 *
 * It does only what is common and plain, and hands anything else to the package's general path, which also
 * has the messages for bad arguments. It does not link libtenon, but takes its functions from the library
 * that the package has opened. */
#ifndef TENON_NATIVE_H
#define TENON_NATIVE_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <stdbool.h>

#include <tenon/tenon.h>

enum { MAX_RANK = 16, MAX_INPUTS = 8, MAX_OUTPUTS = 4, MAX_PARAMETERS = 16, MAX_LIST = 2 * MAX_RANK };

/* What a Python type is to us. _kinds.py has the same numbers. */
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
    SEQUENCE
} value_kind;

/* `configure` sets these. */
typedef struct native_state {
    __typeof__(&tn_run) run;
    __typeof__(&tn_plan_run) plan_run;
    __typeof__(&tn_output_describe) output_describe;
    __typeof__(&tn_tensor_destroy) tensor_destroy;
    PyObject *kinds;       /* From a type to its value_kind. */
    PyObject *dtype_codes; /* From NumPy's dtypes and scalar types to Tenon's. */
    PyObject *check;       /* Raises the error of a status. */
    PyObject *after_write; /* Tells a torch tensor that it has changed. */
    struct {
        PyObject *out, *backend, *address, *requires_grad, *is_neg, *is_conj, *exchange_api, *general_call;
    } names;
} native_state;

extern native_state native;

value_kind kind_of(PyObject *object);

/* 0 if it is not among the dtype_codes. */
tn_dtype code_of_dtype(PyObject *dtype);

/* It points into itself. */
typedef struct operand {
    tn_tensor tensor;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    int64_t element[2]; /* Of a number. */
} operand;

/* These give false, with no exception, for what the general path must take. Only the first takes a tensor on
 * a GPU, which must be PyTorch's. */
bool describe_tensor_anywhere(PyObject *object, value_kind kind, operand *described);
bool describe_tensor(PyObject *object, value_kind kind, operand *described);
bool describe_number(PyObject *number, value_kind kind, tn_dtype dtype, operand *described);

void describe_list(int64_t *items, int64_t count, operand *described);

/* PyTorch's current stream on the device of a tensor that has been described. */
bool find_current_stream(PyObject *tensor, tn_device device, void **stream);

/* Whether a call on so many elements is worth letting other threads run. */
static inline bool is_long(int64_t elements) {
    return elements > 512;
}

/* Returns NULL, with the library's error raised. */
PyObject *raise_status(tn_status status);

/* The last step of a type's tp_dealloc. */
void free_object(PyObject *object);

extern PyType_Spec operator_spec, bound_plan_spec;

PyObject *export_tensor(PyObject *module, PyObject *arguments);

#endif
