#include "arguments.h"

#include <string.h>

PyObject *keep(sorted_call *call, PyObject *object) {
    if (object && !call->kept)
        call->kept = PyList_New(0);
    bool is_kept = object && call->kept && PyList_Append(call->kept, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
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
    for (Py_ssize_t i = 0; i < count && i < TN_MAX_LIST; i++) {
        PyObject *item = is_tuple ? PyTuple_GetItem(given, i) : PyList_GetItem(given, i);
        bool is_whole = PyLong_CheckExact(item) || kind_of(item) == NUMPY_INTEGER;
        if (!is_whole || !read_integer(item, &items[i]))
            return false;
    }
    return count <= TN_MAX_LIST;
}

static bool read_dtype(PyObject *given, tn_value *value) {
    *value = tn_dtype_value(code_of_dtype(given));
    return value->u != 0;
}

/* Gives false, with no exception, for a value that the package must convert. The library checks the value's
 * type. */
static bool read_plain_value(PyObject *given, value_kind kind, uint32_t type, int64_t *items,
                             tn_value *value) {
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

static bool read_attribute(const parameter *taker, PyObject *given, value_kind kind, sorted_call *call) {
    int64_t *items = call->lists[call->attr_count];
    tn_attr *attr = &call->attrs[call->attr_count++];
    attr->name = taker->attr_name;
    if (read_plain_value(given, kind, taker->attr_type, items, &attr->value))
        return true;

    /* The package converts rare values. */
    PyObject *plain = keep(call, PyObject_CallMethod(native.helpers, "plain_attribute", "OIO", taker->name,
                                                     taker->attr_type, given));
    if (!plain)
        return false;
    if (read_plain_value(plain, kind_of(plain), taker->attr_type, items, &attr->value))
        return true;

    /* What remains may be an integer past 2^63 - 1. */
    if (!PyLong_CheckExact(plain))
        return refuse("%U is %.80R, which Tenon cannot take", taker->name, given);
    attr->value = tn_u64(PyLong_AsUnsignedLongLong(plain));
    return !PyErr_Occurred();
}

static bool ask_kind(PyObject *given, value_kind *kind) {
    PyObject *answer = PyObject_CallMethod(native.helpers, "is_tensor", "(O)", given);
    Py_XDECREF(answer);
    if (answer == Py_True)
        *kind = OTHER_TENSOR;
    return answer != NULL;
}

static bool has_attribute(const sorted_call *call, const char *name) {
    for (uint32_t i = 0; i < call->attr_count; i++)
        if (call->attrs[i].name == name)
            return true;
    return false;
}

/* Where a name is both an input and an attribute, a tensor is the input. */
static bool take_value(const signature *known, const parameter *taker, int input, PyObject *given,
                       sorted_call *call) {
    if (given == Py_None)
        return true;

    value_kind kind = kind_of(given);
    if (kind == OTHER && input >= 0 && !ask_kind(given, &kind))
        return false;
    bool is_input = input >= 0 && (!taker->attr_name || is_tensor(kind));
    bool is_repeated = is_input ? call->inputs[input] != NULL : has_attribute(call, taker->attr_name);
    if (is_repeated)
        return refuse("%s: %U is given twice", known->op, taker->name);

    if (!is_input)
        return read_attribute(taker, given, kind, call);
    call->inputs[input] = given;
    call->kinds[input] = kind;
    return true;
}

/* An output that is given by name wins over a place in `out`. */
static bool take_out(const signature *known, PyObject *given, sorted_call *call) {
    bool is_tuple = PyTuple_Check(given);
    Py_ssize_t count = is_tuple ? Py_SIZE(given) : 1;
    if (count > known->output_count)
        return refuse("%s: out has %zd entries, and the limit is %d", known->op, count, known->output_count);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!call->outputs[i])
            call->outputs[i] = is_tuple ? PyTuple_GetItem(given, i) : given;
    return true;
}

static bool take_backends(PyObject *given, sorted_call *call) {
    if (given == Py_None || (PyUnicode_CheckExact(given) && read_text(given, &call->backends)))
        return true;
    PyObject *joined = keep(call, PyObject_CallMethod(native.helpers, "backend_list", "(O)", given));
    call->backends = joined ? PyBytes_AsString(joined) : NULL;
    return call->backends != NULL;
}

/* Passes an unknown name on as an attribute, so that the library refuses it and lists the known names. Only
 * half of the attributes' room is used so, since known attributes may follow. */
static bool take_unknown(PyObject *name, sorted_call *call) {
    const char *text;
    if (!read_text(name, &text))
        return refuse("%R is no name of an argument", name);
    if (call->attr_count < MAX_PARAMETERS / 2)
        call->attrs[call->attr_count++] = (tn_attr){text, tn_none()};
    return true;
}

static bool take_interned(const signature *known, PyObject *name, PyObject *original, PyObject *given,
                          sorted_call *call) {
    if (name == native.names.out)
        return take_out(known, given, call);
    if (name == native.names.backend)
        return take_backends(given, call);
    if (name == native.names.stream) {
        call->stream = given;
        return true;
    }

    const parameter *taker = known->parameters;
    while (taker < known->parameters + known->count && taker->name != name)
        taker++;
    if (taker == known->parameters + known->count)
        return take_unknown(original, call);

    if (taker->output < 0)
        return take_value(known, taker, taker->input, given, call);
    if (given != Py_False && given != Py_None)
        call->outputs[taker->output] = given == Py_True ? Py_None : given;
    return true;
}

/* A keyword in Python source is interned already, but a name that was read from a file is not. */
static bool take_named(const signature *known, PyObject *name, PyObject *given, sorted_call *call) {
    if (name == native.names.out) /* The commonest name skips the interning. */
        return take_out(known, given, call);
    PyObject *interned = Py_NewRef(name);
    PyUnicode_InternInPlace(&interned);
    bool is_taken = take_interned(known, interned, name, given, call);
    Py_DECREF(interned);
    return is_taken;
}

static void complete_outputs(const signature *known, sorted_call *call) {
    call->output_count = 0;
    for (int i = 0; i < known->output_count; i++) {
        if (!call->outputs[i] && known->required_outputs >> i & 1)
            call->outputs[i] = Py_None;
        if (call->outputs[i])
            call->output_count = i + 1;
    }
}

bool sort_arguments(const signature *known, PyObject *positional, PyObject *named, sorted_call *call) {
    Py_ssize_t count = Py_SIZE(positional);
    int max_inputs = known->is_variadic ? TN_MAX_INPUTS : known->input_count;

    call->kept = NULL;
    call->backends = NULL;
    call->stream = Py_None;
    call->attr_count = 0;
    if (count > max_inputs)
        return refuse("%s: it takes at most %d inputs, not %zd", known->op, max_inputs, count);

    call->input_count = count > known->input_count ? (int)count : known->input_count;
    memset(call->inputs, 0, (size_t)call->input_count * sizeof(PyObject *));
    memset(call->outputs, 0, sizeof call->outputs);

    for (int i = 0; i < count; i++)
        if (!take_value(known, input_parameter(known, i), i, PyTuple_GetItem(positional, i), call))
            return false;
    PyObject *name, *given;
    for (Py_ssize_t place = 0; named && PyDict_Next(named, &place, &name, &given);)
        if (!take_named(known, name, given, call))
            return false;

    complete_outputs(known, call);
    return true;
}
