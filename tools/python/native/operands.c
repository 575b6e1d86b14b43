/* Descriptors of arrays, tensors and numbers. */
#include "dlpack.h"
#include "native.h"

#include <tenon/kernel/convert.h>

/* The start of an array, which NumPy's ABI has kept since 1.7. Its buffer protocol would take longer than a
 * small call does, and has no bf16. */
typedef struct numpy_array {
    PyObject header;
    char *data;
    int rank;
    const Py_ssize_t *shape, *byte_strides;
    PyObject *base, *dtype;
    int flags;
} numpy_array;

enum { NUMPY_WRITEABLE = 0x400 };

/* A dict's lookup is a tenth of a small call, so the answers are cached by the key's address. A cached answer
 * never goes stale, since entries are only ever added to the two dicts. */
typedef struct cache_entry {
    PyObject *key;
    long found;
} cache_entry;

enum { CACHE_BITS = 4, CACHE_ENTRIES = 1 << CACHE_BITS };

static long look_up_anew(PyObject *table, cache_entry *slot, PyObject *key) {
    PyObject *entry = PyDict_GetItem(table, key);
    PyObject *older = slot->key;
    if (!entry)
        return 0;
    long found = PyLong_AsLong(entry);
    *slot = (cache_entry){Py_NewRef(key), found};
    Py_XDECREF(older);
    return found;
}

static inline long look_up(PyObject *table, cache_entry *cache, PyObject *key) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U; /* Fibonacci hashing. */
    cache_entry *slot = &cache[(uintptr_t)key * golden_ratio >> (64 - CACHE_BITS)];
    return slot->key == key ? slot->found : look_up_anew(table, slot, key);
}

value_kind kind_of(PyObject *object) {
    static cache_entry cache[CACHE_ENTRIES];
    return (value_kind)look_up(native.kinds, cache, (PyObject *)Py_TYPE(object));
}

tn_dtype code_of_dtype(PyObject *dtype) {
    static cache_entry cache[CACHE_ENTRIES];
    return (tn_dtype)look_up(native.dtype_codes, cache, dtype);
}

static void start(operand *described, void *data, tn_dtype dtype, int32_t rank) {
    described->tensor = tn_tensor_of(data, dtype, rank, described->shape);
    described->tensor.strides = described->strides;
}

static bool describe_array(const numpy_array *array, operand *described) {
    tn_dtype dtype = code_of_dtype(array->dtype);
    if (!dtype || array->rank > TN_MAX_RANK)
        return false;

    start(described, array->data, dtype, array->rank);
    if (!(array->flags & NUMPY_WRITEABLE))
        described->tensor.flags = TN_TENSOR_READ_ONLY;

    /* Strides must be whole elements, whose size is a power of two. */
    int64_t size = tn_dtype_size(dtype);
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->byte_strides[axis] & (size - 1))
            return false;
        described->shape[axis] = array->shape[axis];
        described->strides[axis] = array->byte_strides[axis] >> __builtin_ctzll((uint64_t)size);
    }
    return true;
}

static bool describe_constant(PyObject *constant, operand *described) {
    PyObject *address = PyObject_GetAttr(constant, native.names.address);
    if (!address)
        return false;
    described->tensor = *(const tn_tensor *)PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return true;
}

/* Steals the reference. */
static bool is_false(PyObject *answer) {
    Py_XDECREF(answer);
    return answer == Py_False;
}

static const dl_exchange_api *exchange_api_of(PyObject *tensor) {
    static const dl_exchange_api *api; /* Only one type is a TORCH_TENSOR. */
    if (!api) {
        PyObject *capsule = PyObject_GetAttr((PyObject *)Py_TYPE(tensor), native.names.exchange_api);
        api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
        Py_XDECREF(capsule);
    }
    return api && api->major == 1 && api->describe ? api : NULL;
}

/* The exchange API shows a tensor's memory, without the negation or conjugation that PyTorch may have left
 * pending. */
static bool describe_torch_tensor(PyObject *tensor, operand *described) {
    const dl_exchange_api *api = exchange_api_of(tensor);
    if (!api || !is_false(PyObject_GetAttr(tensor, native.names.requires_grad)) ||
        !is_false(PyObject_CallMethodObjArgs(tensor, native.names.is_neg, NULL)))
        return false;

    dl_tensor shared;
    if (api->describe(tensor, &shared) != 0 || shared.rank > TN_MAX_RANK)
        return false;
    /* On a device, the offset is part of a plan. */
    if (shared.device.type != TN_DEVICE_CPU &&
        (shared.device.type != TN_DEVICE_CUDA || shared.byte_offset != 0))
        return false;

    start(described, (char *)shared.data + shared.byte_offset, shared.dtype, shared.rank);
    described->tensor.device = shared.device;
    for (int32_t axis = 0; axis < shared.rank; axis++) {
        described->shape[axis] = shared.shape[axis];
        described->strides[axis] = shared.strides[axis];
    }
    return !tn_dtype_is_complex(shared.dtype) ||
           is_false(PyObject_CallMethodObjArgs(tensor, native.names.is_conj, NULL));
}

bool describe_tensor_anywhere(PyObject *object, value_kind kind, operand *described) {
    if (kind == ARRAY)
        return describe_array((const numpy_array *)object, described);
    bool is_done = (kind == CONSTANT && describe_constant(object, described)) ||
                   (kind == TORCH_TENSOR && describe_torch_tensor(object, described));
    if (!is_done)
        PyErr_Clear();
    return is_done;
}

bool describe_tensor(PyObject *object, value_kind kind, operand *described) {
    return describe_tensor_anywhere(object, kind, described) &&
           described->tensor.device.type == TN_DEVICE_CPU;
}

bool find_current_stream(PyObject *tensor, tn_device device, void **stream) {
    const dl_exchange_api *api = exchange_api_of(tensor);
    if (api && api->current_stream(device.type, device.index, stream) == 0)
        return true;
    PyErr_Clear();
    return false;
}

static bool store_integer(PyObject *number, tn_dtype dtype, void *element) {
    int overflows;
    int64_t whole = PyLong_AsLongLongAndOverflow(number, &overflows);
    tn_store_integer(element, dtype, whole);
    return !overflows && tn_load_integer(element, dtype) == whole;
}

static bool store_real(PyObject *number, tn_dtype dtype, void *element) {
    double real = PyFloat_AsDouble(number);
    if (real == -1 && PyErr_Occurred()) {
        PyErr_Clear();
        return false;
    }
    tn_store_float(element, dtype, real);
    return isfinite(tn_load_float(element, dtype)) || !isfinite(real);
}

bool describe_number(PyObject *number, value_kind kind, tn_dtype dtype, operand *described) {
    start(described, described->element, dtype, 0);
    described->element[0] = described->element[1] = 0;
    if (tn_dtype_is_float(tn_dtype_real(dtype)))
        return store_real(number, tn_dtype_real(dtype), described->element);
    if (kind == TRUTH && dtype == TN_BOOL)
        return store_integer(number, dtype, described->element);
    bool is_whole = kind == INTEGER || kind == NUMPY_INTEGER || kind == TRUTH;
    return is_whole && tn_dtype_is_integer(dtype) && store_integer(number, dtype, described->element);
}

static bool is_made_of_numbers(PyObject *object, int depth) {
    value_kind kind = kind_of(object);
    if (kind != SEQUENCE)
        return (kind >= INTEGER && kind <= TRUTH) || kind == NUMPY_OTHER;

    PyObject *(*item_of)(PyObject *, Py_ssize_t) =
        Py_IS_TYPE(object, &PyTuple_Type) ? PyTuple_GetItem : PyList_GetItem;
    for (Py_ssize_t i = 0; i < Py_SIZE(object); i++) {
        PyObject *item = item_of(object, i);
        if (!PyFloat_CheckExact(item) && (depth == TN_MAX_RANK || !is_made_of_numbers(item, depth + 1)))
            return false;
    }
    return true;
}

bool holds_only_numbers(PyObject *object) {
    return is_made_of_numbers(object, 0);
}
