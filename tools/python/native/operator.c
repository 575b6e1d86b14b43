/* The base class of an operator. */
#include "request.h"

static bool holds_numpy_scalar(PyObject *sequence) {
    PyObject *first =
        Py_IS_TYPE(sequence, &PyTuple_Type) ? PyTuple_GetItem(sequence, 0) : PyList_GetItem(sequence, 0);
    value_kind kind = kind_of(first);
    return kind == NUMPY_INTEGER || kind == NUMPY_REAL || kind == NUMPY_OTHER;
}

/* A bit for each input that is a NumPy scalar, a list of them, or a bool. An input of a fixed dtype, such as
 * a condition, gets no bit. */
static uint32_t scalars_in(const signature *known, const sorted_call *call) {
    uint32_t scalars = 0;
    for (int i = 0; i < call->input_count; i++) {
        value_kind kind = call->inputs[i] ? call->kinds[i] : OTHER;
        bool is_scalar = kind == NUMPY_INTEGER || kind == NUMPY_REAL || kind == NUMPY_OTHER || kind == TRUTH;
        bool is_list =
            kind == SEQUENCE && Py_SIZE(call->inputs[i]) > 0 && holds_numpy_scalar(call->inputs[i]);
        const parameter *taker = input_parameter(known, i);
        bool has_fixed_dtype = taker->converts_numpy_scalars && !taker->like_inputs;
        if ((is_scalar || is_list) && !has_fixed_dtype)
            scalars |= 1U << i;
    }
    return scalars;
}

/* A NumPy scalar or a bool keeps its dtype if the operator takes that dtype, and otherwise counts as a Python
 * number. This tries the subsets of the scalars as numbers, smallest first, so that as many as possible keep
 * their dtypes. */
static PyObject *retry_with_numbers(operator_object *self, sorted_call *call, PyObject *make_site) {
    uint32_t scalars = scalars_in(&self->known, call);
    for (int count = 1; count <= __builtin_popcount(scalars); count++)
        /* Every subset of `scalars` but the empty set. */
        for (uint32_t chosen = -scalars & scalars; chosen; chosen = (chosen - scalars) & scalars) {
            if (__builtin_popcount(chosen) != count)
                continue;
            if (!is_refusal())
                return NULL;
            PyErr_Clear();
            PyObject *result = attempt_call(self, call, make_site, chosen);
            if (result)
                return result;
        }
    return NULL;
}

static PyObject *call_at(operator_object *self, PyObject *make_site, PyObject *positional, PyObject *named) {
    if (!self->kept)
        return PyErr_Format(PyExc_RuntimeError, "the operator is not set up");

    sorted_call call;
    PyObject *result = NULL;
    if (sort_arguments(&self->known, positional, named, &call)) {
        if (!make_site && call.stream != Py_None)
            make_site = self->usual_site;
        result = attempt_call(self, &call, make_site, 0);
        if (!result)
            result = retry_with_numbers(self, &call, make_site);
    }
    Py_XDECREF(call.kept);
    return result;
}

static PyObject *call_operator(PyObject *object, PyObject *positional, PyObject *named) {
    return call_at((operator_object *)object, NULL, positional, named);
}

/* _call_at(make_site, positional, named) */
static PyObject *call_at_site(PyObject *object, PyObject *arguments) {
    PyObject *make_site, *positional, *named;
    if (!PyArg_ParseTuple(arguments, "OO!O!", &make_site, &PyTuple_Type, &positional, &PyDict_Type, &named))
        return NULL;
    return call_at((operator_object *)object, make_site, positional, named);
}

static bool read_parameter(PyObject *described, parameter *read) {
    return PyArg_ParseTuple(described, "UiizIIIzp", &read->name, &read->input, &read->output,
                            &read->attr_name, &read->attr_type, &read->like_inputs, &read->number_dtype,
                            &read->dtype_attr, &read->converts_numpy_scalars);
}

/* _native.pyi names the arguments. */
static PyObject *set_up(PyObject *object, PyObject *arguments) {
    operator_object *self = (operator_object *)object;
    signature *known = &self->known;
    unsigned long long context;
    PyObject *parameters;
    if (self->kept)
        return PyErr_Format(PyExc_RuntimeError, "the operator is set up already");
    if (!PyArg_ParseTuple(arguments, "KsO!(ipI)(iI)OOO", &context, &known->op, &PyTuple_Type, &parameters,
                          &known->input_count, &known->is_variadic, &self->results.host_inputs,
                          &known->output_count, &known->required_outputs, &self->allocate,
                          &self->results.dtypes, &self->usual_site))
        return NULL;

    known->count = (int)Py_SIZE(parameters);
    if (known->count > MAX_PARAMETERS || known->output_count > TN_MAX_OUTPUTS)
        return PyErr_Format(PyExc_RuntimeError, "%s has too many arguments for this package", known->op);
    for (int i = 0; i < known->count; i++)
        if (!read_parameter(PyTuple_GetItem(parameters, i), &known->parameters[i]))
            return NULL;

    self->results.context = (tn_context *)context;
    self->kept = Py_NewRef(arguments);
    return Py_NewRef(Py_None);
}

static void free_operator(PyObject *object) {
    operator_object *self = (operator_object *)object;
    Py_XDECREF(self->kept);
    forget_results(&self->results);
    free_object(object);
}

static PyMethodDef methods[] = {
    {"_set_up", set_up, METH_VARARGS, NULL}, {"_call_at", call_at_site, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_call, call_operator}, {Py_tp_dealloc, free_operator}, {Py_tp_methods, methods}, {0}};

PyType_Spec operator_spec = {"tenon._native.Operator", sizeof(operator_object), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
