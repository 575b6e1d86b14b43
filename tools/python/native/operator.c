/* The base class of an operator. Calling one runs a plain call here, and any other through `_call_generally`.
 */
#include "arguments.h"

#include <string.h>

enum { KEY_WORDS = 64, KEPT_RESULTS = 4 };

/* What decides a result's shape and dtype. Its length passes KEY_WORDS if that does not fit, or cannot be
 * told. */
typedef struct result_key {
    int length;
    int64_t words[KEY_WORDS];
} result_key;

typedef struct operator_object {
    PyObject header;
    tn_context *context; /* NULL if every call is general. */
    const char *name;
    signature known;
    uint32_t host_inputs;
    PyObject *kept;     /* What the names point into. */
    PyObject *allocate; /* Makes a result from a shape and a dtype. */
    PyObject *dtypes;   /* From Tenon's to those that it takes. */

    /* Asking the library for a result's shape takes as long as a small call, so the last answers are kept. */
    result_key keys[KEPT_RESULTS];
    PyObject *results[KEPT_RESULTS]; /* The arguments of `allocate`. */
    int oldest;
} operator_object;

static void put_words(result_key *key, const void *words, int64_t count) {
    if (count > 0 && key->length + count <= KEY_WORDS)
        memcpy(key->words + key->length, words, (size_t)count * sizeof(int64_t));
    key->length += (int)count;
}

static void put_word(result_key *key, int64_t word) {
    put_words(key, &word, 1);
}

static void put_attribute(result_key *key, const tn_attr *attr) {
    const tn_value *value = &attr->value;
    put_word(key, (int64_t)attr->name);
    put_word(key, (int64_t)value->count << 32 | value->type);
    if (value->type == TN_VALUE_LIST) {
        put_words(key, value->list, value->count);
    } else if (value->type == TN_VALUE_STRING) {
        char padded[2 * sizeof(int64_t)] = {0};
        size_t length = strlen(value->string);
        memcpy(padded, value->string, length < sizeof padded ? length : 0);
        put_words(key, padded, length < sizeof padded ? 2 : KEY_WORDS);
    } else {
        put_word(key, value->i);
    }
}

static void make_key(const operator_object *self, const tn_request *request, result_key *key) {
    key->length = 0;
    for (uint32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        put_word(key, input ? (int64_t)input->rank << 32 | input->dtype : 0);
        if (input)
            put_words(key, input->shape, self->host_inputs >> i & 1 ? KEY_WORDS : input->rank);
    }
    for (uint32_t i = 0; i < request->attr_count; i++)
        put_attribute(key, &request->attrs[i]);
}

static PyObject *shape_and_dtype(const operator_object *self, const tn_tensor *result) {
    PyObject *shape = PyTuple_New(result->rank), *code = PyLong_FromUnsignedLong(result->dtype);
    for (int32_t axis = 0; shape && axis < result->rank; axis++) {
        PyObject *length = PyLong_FromLongLong(result->shape[axis]);
        if (length)
            PyTuple_SetItem(shape, axis, length);
        else
            Py_CLEAR(shape);
    }
    PyObject *dtype = shape && code ? PyDict_GetItem(self->dtypes, code) : NULL;
    PyObject *pair = dtype ? PyTuple_Pack(2, shape, dtype) : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(code);
    return pair;
}

static PyObject *find_result(const operator_object *self, const result_key *key) {
    for (int i = 0; i < KEPT_RESULTS && key->length <= KEY_WORDS; i++)
        if (self->results[i] && key->length == self->keys[i].length &&
            memcmp(key->words, self->keys[i].words, (size_t)key->length * sizeof(int64_t)) == 0)
            return self->results[i];
    return NULL;
}

static PyObject *describe_result(operator_object *self, const tn_request *request) {
    result_key key;
    make_key(self, request, &key);
    /* Without an input, the context's default dtype may count. */
    PyObject *kept = request->inputs[0] ? find_result(self, &key) : NULL;
    if (kept)
        return Py_NewRef(kept);
    tn_tensor *result;
    if (native.output_describe(self->context, request, 0, &result) != TN_OK)
        return NULL;
    PyObject *described = shape_and_dtype(self, result), *older = self->results[self->oldest];
    native.tensor_destroy(result);
    self->keys[self->oldest] = key;
    self->results[self->oldest] = Py_XNewRef(described);
    self->oldest = (self->oldest + 1) % KEPT_RESULTS;
    Py_XDECREF(older);
    return described;
}

/* NULL, with no exception, if the general path must say what is wrong. */
static PyObject *new_result(operator_object *self, const tn_request *request) {
    PyObject *described = describe_result(self, request);
    PyObject *result = described ? PyObject_CallObject(self->allocate, described) : NULL;
    Py_XDECREF(described);
    if (!result && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    return result;
}

static tn_status run_request(const operator_object *self, const parsed_call *call) {
    const tn_options options = {.size = sizeof options, .backends = call->backends};
    const tn_options *given = call->backends ? &options : NULL;
    bool takes_long = is_long(tn_tensor_count(call->request.outputs[0]));
    for (uint32_t i = 0; i < call->request.input_count; i++)
        takes_long |= call->inputs[i] && is_long(tn_tensor_count(call->inputs[i]));
    PyThreadState *thread = takes_long ? PyEval_SaveThread() : NULL;
    tn_status status = native.run(self->context, &call->request, given);
    if (thread)
        PyEval_RestoreThread(thread);
    return status;
}

static PyObject *call_generally(PyObject *self, PyObject *positional, PyObject *named) {
    PyObject *method = PyErr_Occurred() ? NULL : PyObject_GetAttr(self, native.names.general_call);
    PyObject *result = method ? PyObject_Call(method, positional, named) : NULL;
    Py_XDECREF(method);
    return result;
}

static bool note_write(PyObject *tensor) {
    PyObject *none = PyObject_CallFunctionObjArgs(native.after_write, tensor, NULL);
    Py_XDECREF(none);
    return none != NULL;
}

static PyObject *call_operator(PyObject *object, PyObject *positional, PyObject *named) {
    operator_object *self = (operator_object *)object;
    parsed_call call;
    if (!self->context || !parse_call(&self->known, positional, named, &call))
        return call_generally(object, positional, named);
    call.request.op = self->name;
    PyObject *result = call.out ? Py_NewRef(call.out) : new_result(self, &call.request);
    value_kind kind = result ? kind_of(result) : OTHER;
    operand output;
    if (!result || !describe_tensor(result, kind, &output)) {
        Py_XDECREF(result);
        return call_generally(object, positional, named);
    }
    const tn_tensor *outputs[] = {&output.tensor};
    call.request.outputs = outputs;
    call.request.output_count = 1;
    /* A run that fails may write too. */
    if (call.out && kind == TORCH_TENSOR && !note_write(result)) {
        Py_DECREF(result);
        return NULL;
    }
    tn_status status = run_request(self, &call);
    if (status == TN_OK)
        return result;
    Py_DECREF(result);
    return status == TN_INVALID_ARGUMENT ? call_generally(object, positional, named) : raise_status(status);
}

static bool read_parameter(PyObject *described, parameter *read) {
    int converts;
    if (!PyArg_ParseTuple(described, "UizIIIp", &read->name, &read->input, &read->attr_name, &read->attr_type,
                          &read->like_inputs, &read->number_dtype, &converts))
        return false;
    read->converts_numpy_scalars = converts;
    return true;
}

/* _speed_up(context, name, parameters, input_count, host_inputs, allocate, dtypes) */
static PyObject *speed_up(PyObject *object, PyObject *arguments) {
    operator_object *self = (operator_object *)object;
    unsigned long long context;
    PyObject *parameters;
    if (self->kept)
        return PyErr_Format(PyExc_RuntimeError, "the operator is set up already");
    if (!PyArg_ParseTuple(arguments, "KsO!iIOO!", &context, &self->name, &PyTuple_Type, &parameters,
                          &self->known.input_count, &self->host_inputs, &self->allocate, &PyDict_Type,
                          &self->dtypes))
        return NULL;
    self->kept = Py_NewRef(arguments);
    self->known.count = (int)Py_SIZE(parameters);
    if (self->known.input_count > MAX_INPUTS || self->known.count > MAX_PARAMETERS)
        Py_RETURN_NONE;
    for (int i = 0; i < self->known.count; i++)
        if (!read_parameter(PyTuple_GetItem(parameters, i), &self->known.parameters[i]))
            return NULL;
    self->context = (tn_context *)context;
    Py_RETURN_NONE;
}

static void free_operator(PyObject *object) {
    operator_object *self = (operator_object *)object;
    Py_XDECREF(self->kept);
    for (int i = 0; i < KEPT_RESULTS; i++)
        Py_XDECREF(self->results[i]);
    free_object(object);
}

static PyMethodDef methods[] = {{"_speed_up", speed_up, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_call, call_operator}, {Py_tp_dealloc, free_operator}, {Py_tp_methods, methods}, {0}};

PyType_Spec operator_spec = {"tenon._native.Operator", sizeof(operator_object), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
