#include "arguments.h"

#include <string.h>

static bool is_tensor(value_kind kind) {
    return kind == ARRAY || kind == CONSTANT || kind == TORCH_TENSOR;
}

static bool read_text(PyObject *given, const char **text) {
    Py_ssize_t size;
    *text = PyUnicode_AsUTF8AndSize(given, &size);
    if (!*text)
        PyErr_Clear();
    return *text && strlen(*text) == (size_t)size;
}

static bool read_integer(PyObject *given, int64_t *whole) {
    int overflows;
    *whole = PyLong_AsLongLongAndOverflow(given, &overflows);
    return !overflows;
}

static bool read_list(PyObject *given, int64_t *items, tn_value *value) {
    bool is_tuple = Py_IS_TYPE(given, &PyTuple_Type);
    Py_ssize_t count = Py_SIZE(given);
    *value = tn_list(items, (uint32_t)count);
    for (Py_ssize_t i = 0; i < count && i < MAX_LIST; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(given, i) : PyList_GetItem(given, i);
        bool is_whole = PyLong_CheckExact(item) || kind_of(item) == NUMPY_INTEGER;
        if (!is_whole || !read_integer(item, &items[i]))
            return false;
    }
    return count <= MAX_LIST;
}

static bool read_dtype(PyObject *given, tn_value *value) {
    *value = tn_dtype_value(code_of_dtype(given));
    return value->u != 0;
}

/* The library checks the value against the attribute's type. */
static bool read_attribute(PyObject *given, value_kind kind, uint32_t type, int64_t *items, tn_value *value) {
    if (type == TN_VALUE_DTYPE && kind != TEXT)
        return read_dtype(given, value);
    switch (kind) {
    case INTEGER:
    case NUMPY_INTEGER:
    case TRUTH:
        *value = tn_i64(0);
        return read_integer(given, &value->i);
    case REAL:
    case NUMPY_REAL:
        *value = tn_f64(PyFloat_AsDouble(given));
        return true;
    case TEXT:
        *value = tn_string(NULL);
        return read_text(given, &value->string);
    case SEQUENCE:
        return type == TN_VALUE_LIST && read_list(given, items, value);
    default:
        return false;
    }
}

static bool take_argument(const parameter *taker, PyObject *given, parsed_call *call) {
    if (given == Py_None)
        return true;
    value_kind kind = kind_of(given);
    if (taker->input >= 0 && (!taker->attr_name || is_tensor(kind))) {
        bool is_first = !call->given[taker->input];
        call->given[taker->input] = given;
        return is_first;
    }
    for (uint32_t i = 0; i < call->request.attr_count; i++)
        if (call->attrs[i].name == taker->attr_name)
            return false;
    uint32_t index = call->request.attr_count++;
    call->attrs[index].name = taker->attr_name;
    return read_attribute(given, kind, taker->attr_type, call->lists[index], &call->attrs[index].value);
}

static bool take_interned(const signature *known, PyObject *name, PyObject *given, parsed_call *call) {
    if (name == native.names.out) {
        call->out = given == Py_None ? NULL : given;
        return true;
    }
    if (name == native.names.backend)
        return given == Py_None || (PyUnicode_CheckExact(given) && read_text(given, &call->backends));
    for (int i = 0; i < known->count; i++)
        if (known->parameters[i].name == name)
            return take_argument(&known->parameters[i], given, call);
    return false;
}

/* A name in the source is interned already, but not one from a file. */
static bool take_named(const signature *known, PyObject *name, PyObject *given, parsed_call *call) {
    Py_INCREF(name);
    PyUnicode_InternInPlace(&name);
    bool is_taken = take_interned(known, name, given, call);
    Py_DECREF(name);
    return is_taken;
}

/* 0 for what is no number. A dtype that the operator then refuses is for the general path to mend. */
static tn_dtype dtype_for_number(const parameter *taker, PyObject *number, const parsed_call *call,
                                 uint32_t tensors) {
    uint32_t models = taker->like_inputs & tensors;
    tn_dtype wanted = models ? call->inputs[__builtin_ctz(models)]->dtype : taker->number_dtype;
    switch (kind_of(number)) {
    case INTEGER:
        return wanted ? wanted : TN_I64;
    case REAL:
        return wanted ? wanted : TN_F64;
    case NUMPY_INTEGER:
    case NUMPY_REAL:
        return wanted && taker->converts_numpy_scalars ? wanted : code_of_dtype((PyObject *)Py_TYPE(number));
    case TRUTH:
        return TN_BOOL;
    default:
        return 0;
    }
}

/* An empty one would be f64. */
static bool describe_listed_input(parsed_call *call, int index) {
    tn_value list;
    if (!read_list(call->given[index], call->listed_inputs[index], &list) || list.count == 0)
        return false;
    describe_list(call->listed_inputs[index], list.count, &call->operands[index]);
    return true;
}

static bool describe_other(const parameter *taker, parsed_call *call, int index, uint32_t tensors) {
    PyObject *given = call->given[index];
    if (kind_of(given) == SEQUENCE)
        return describe_listed_input(call, index);
    tn_dtype dtype = dtype_for_number(taker, given, call, tensors);
    return dtype && describe_number(given, kind_of(given), dtype, &call->operands[index]);
}

static bool describe_inputs(const signature *known, parsed_call *call) {
    value_kind kinds[MAX_INPUTS];
    uint32_t tensors = 0;
    for (int i = 0; i < known->input_count; i++) {
        kinds[i] = call->given[i] ? kind_of(call->given[i]) : OTHER;
        call->inputs[i] = call->given[i] ? &call->operands[i].tensor : NULL;
        if (!is_tensor(kinds[i]))
            continue;
        if (!describe_tensor(call->given[i], kinds[i], &call->operands[i]))
            return false;
        tensors |= 1U << i;
    }
    for (int i = 0; i < known->input_count; i++)
        if (call->given[i] && !is_tensor(kinds[i]) &&
            !describe_other(&known->parameters[i], call, i, tensors))
            return false;
    return true;
}

bool parse_call(const signature *known, PyObject *positional, PyObject *named, parsed_call *call) {
    call->request = (tn_request){.size = sizeof(tn_request),
                                 .inputs = call->inputs,
                                 .input_count = (uint32_t)known->input_count,
                                 .attrs = call->attrs};
    call->backends = NULL;
    call->out = NULL;
    memset(call->given, 0, sizeof call->given);
    if (Py_SIZE(positional) > known->input_count)
        return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(positional); i++)
        if (!take_argument(&known->parameters[i], PyTuple_GetItem(positional, i), call))
            return false;
    PyObject *name, *given;
    for (Py_ssize_t place = 0; named && PyDict_Next(named, &place, &name, &given);)
        if (!take_named(known, name, given, call))
            return false;
    return describe_inputs(known, call);
}
