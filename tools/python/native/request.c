#include "request.h"

#include <string.h>

typedef enum outcome { DONE, RAISED, NEEDS_SITE } outcome;

typedef struct attempt {
    operator_object *self;
    sorted_call *call;
    uint32_t as_numbers;
    PyObject *site; /* NULL on the plain path. */

    tn_request request;
    uint32_t tensors; /* A bit for each input that was given as a tensor. */
    const tn_tensor *inputs[TN_MAX_INPUTS], *outputs[TN_MAX_OUTPUTS];
    operand input_operands[TN_MAX_INPUTS], output_operands[TN_MAX_OUTPUTS];
    PyObject *results[TN_MAX_OUTPUTS]; /* Owned references, on the plain path only. */
    bool writes_to_torch;
} attempt;

/* A site answers with the address of a descriptor that the site keeps alive. This steals the reference. */
static outcome read_descriptor(PyObject *address, operand *described) {
    if (!address)
        return RAISED;
    described->tensor = *(const tn_tensor *)PyLong_AsVoidPtr(address);
    Py_DECREF(address);
    return DONE;
}

/* ---- Inputs ---- */

static outcome describe_tensor_input(attempt *job, int index) {
    operand *described = &job->input_operands[index];
    if (job->site)
        return read_descriptor(PyObject_CallMethod(job->site, "input", "i", index), described);
    return describe_tensor(job->call->inputs[index], job->call->kinds[index], described) ? DONE : NEEDS_SITE;
}

static tn_dtype dtype_in_attribute(const sorted_call *call, const char *name, tn_dtype otherwise) {
    for (const tn_attr *attr = call->attrs; attr < call->attrs + call->attr_count; attr++) {
        if (strcmp(attr->name, name) != 0)
            continue;
        tn_dtype named = attr->value.type == TN_VALUE_DTYPE ? (tn_dtype)attr->value.u : otherwise;
        if (attr->value.type == TN_VALUE_STRING && native.dtype_parse(attr->value.string, &named) != TN_OK)
            return otherwise;
        return named;
    }
    return otherwise;
}

/* The dtype that the schema gives a Python number. 0 leaves the choice to the number. */
static tn_dtype wanted_dtype(const attempt *job, const parameter *taker) {
    uint32_t like_tensors = taker->like_inputs & job->tensors;
    if (like_tensors)
        return job->inputs[__builtin_ctz(like_tensors)]->dtype;
    return taker->dtype_attr ? dtype_in_attribute(job->call, taker->dtype_attr, taker->number_dtype)
                             : taker->number_dtype;
}

/* 0 for a value that is no plain number. */
static tn_dtype dtype_of_number(PyObject *number, value_kind kind, bool is_pythons, tn_dtype wanted) {
    if (is_pythons && wanted)
        return wanted;
    switch (kind) {
    case INTEGER:
        return TN_I64;
    case REAL:
        return TN_F64;
    case TRUTH:
        return is_pythons ? 0 : TN_BOOL;
    case NUMPY_INTEGER:
    case NUMPY_REAL:
        return is_pythons ? 0 : code_of_dtype((PyObject *)Py_TYPE(number));
    default:
        return 0;
    }
}

static PyObject *as_array(PyObject *given, value_kind kind, tn_dtype wanted, bool as_number) {
    if (kind == SEQUENCE && !as_number && holds_only_numbers(given)) {
        PyObject *array = PyObject_CallFunctionObjArgs(native.asarray, given, NULL);
        if (array)
            return array;
        PyErr_Clear(); /* The package words the error. */
    }
    return PyObject_CallMethod(native.helpers, "input_array", "OIi", given, wanted, as_number);
}

static outcome describe_other_input(attempt *job, int index) {
    const parameter *taker = input_parameter(&job->self->known, index);
    PyObject *given = job->call->inputs[index];
    value_kind kind = job->call->kinds[index];
    operand *described = &job->input_operands[index];

    tn_dtype wanted = wanted_dtype(job, taker);
    bool is_numpys = kind == NUMPY_INTEGER || kind == NUMPY_REAL;
    bool as_number = job->as_numbers >> index & 1 || (is_numpys && wanted && taker->converts_numpy_scalars);
    bool is_pythons = kind == INTEGER || kind == REAL || (as_number && (is_numpys || kind == TRUTH));
    tn_dtype dtype = dtype_of_number(given, kind, is_pythons, wanted);
    if (!job->site && dtype && describe_number(given, kind, dtype, described))
        return DONE;

    PyObject *array = keep(job->call, as_array(given, kind, wanted, as_number));
    if (!array)
        return RAISED;
    if (job->site)
        return read_descriptor(PyObject_CallMethod(job->site, "put", "iO", index, array), described);
    return describe_tensor(array, kind_of(array), described) ? DONE : NEEDS_SITE;
}

/* The tensors come first, since numbers take their dtypes. */
static outcome describe_inputs(attempt *job) {
    const sorted_call *call = job->call;
    uint32_t tensors = 0, others = 0;
    for (int i = 0; i < call->input_count; i++) {
        job->inputs[i] = call->inputs[i] ? &job->input_operands[i].tensor : NULL;
        if (!call->inputs[i])
            continue;
        if (!is_tensor(call->kinds[i])) {
            others |= 1U << i;
            continue;
        }
        outcome described = describe_tensor_input(job, i);
        if (described != DONE)
            return described;
        tensors |= 1U << i;
    }

    job->tensors = tensors;
    for (; others; others &= others - 1) {
        outcome described = describe_other_input(job, __builtin_ctz(others));
        if (described != DONE)
            return described;
    }
    return DONE;
}

/* ---- Outputs ---- */

static outcome describe_given_output(attempt *job, int index) {
    PyObject *given = job->call->outputs[index];
    operand *described = &job->output_operands[index];
    if (job->site)
        return read_descriptor(PyObject_CallMethod(job->site, "output", "i", index), described);

    job->results[index] = Py_NewRef(given);
    value_kind kind = kind_of(given);
    job->writes_to_torch |= kind == TORCH_TENSOR;
    bool is_plain = describe_tensor(given, kind, described) && !described->tensor.flags;
    return is_plain ? DONE : NEEDS_SITE;
}

static outcome make_output(attempt *job, int index) {
    operand *described = &job->output_operands[index];
    PyObject *outline = describe_result(&job->self->results, &job->request, (uint32_t)index);
    if (!outline)
        return RAISED;
    if (job->site)
        return read_descriptor(PyObject_CallMethod(job->site, "make", "iN", index, outline), described);

    PyObject *made = job->results[index] = PyObject_CallObject(job->self->allocate, outline);
    Py_DECREF(outline);
    if (made && describe_tensor(made, kind_of(made), described))
        return DONE;
    if (!made && !PyErr_ExceptionMatches(PyExc_Exception))
        return RAISED;
    PyErr_Clear();
    return NEEDS_SITE;
}

static outcome describe_outputs(attempt *job) {
    const sorted_call *call = job->call;
    outcome so_far = DONE;
    for (int i = 0; i < call->output_count && so_far == DONE; i++) {
        job->outputs[i] = call->outputs[i] ? &job->output_operands[i].tensor : NULL;
        if (call->outputs[i])
            so_far = call->outputs[i] == Py_None ? make_output(job, i) : describe_given_output(job, i);
    }
    return so_far;
}

/* ---- The plain path ---- */

/* Tells PyTorch of the writes before the run, since a run that fails may write too. */
static bool note_writes(const sorted_call *call) {
    for (int i = 0; i < call->output_count; i++) {
        if (!call->outputs[i] || call->outputs[i] == Py_None || kind_of(call->outputs[i]) != TORCH_TENSOR)
            continue;
        PyObject *none = PyObject_CallFunctionObjArgs(native.after_write, call->outputs[i], NULL);
        if (!none)
            return false;
        Py_DECREF(none);
    }
    return true;
}

static tn_status run_request(const attempt *job) {
    const tn_options options = {.size = sizeof options, .backends = job->call->backends};
    bool takes_long = job->outputs[0] && is_long(tn_tensor_count(job->outputs[0]));
    for (int i = 0; i < job->call->input_count; i++)
        takes_long |= job->inputs[i] && is_long(tn_tensor_count(job->inputs[i]));

    PyThreadState *thread = takes_long ? PyEval_SaveThread() : NULL;
    tn_status status =
        native.run(job->self->results.context, &job->request, options.backends ? &options : NULL);
    if (thread)
        PyEval_RestoreThread(thread);
    return status;
}

/* A single result as it is, or several as a tuple. Absent outputs are left out. */
static PyObject *gather_results(const attempt *job) {
    if (job->call->output_count == 1)
        return Py_NewRef(job->results[0]);
    PyObject *present[TN_MAX_OUTPUTS] = {0};
    int count = 0;
    for (int i = 0; i < job->call->output_count; i++)
        if (job->results[i])
            present[count++] = job->results[i];
    return count == 1 ? Py_NewRef(present[0])
                      : PyTuple_Pack(count, present[0], present[1], present[2], present[3]);
}

static PyObject *run_plainly(const attempt *job) {
    if (job->writes_to_torch && !note_writes(job->call))
        return NULL;
    tn_status status = run_request(job);
    return status == TN_OK ? gather_results(job) : raise_status(status);
}

/* ---- Either path ---- */

static PyObject *open_site(const sorted_call *call, PyObject *make_site) {
    PyObject *inputs = PyTuple_New(call->input_count);
    PyObject *outputs = PyTuple_New(call->output_count);
    for (int i = 0; inputs && i < call->input_count; i++) {
        bool is_given_tensor = call->inputs[i] && is_tensor(call->kinds[i]);
        PyTuple_SetItem(inputs, i, Py_NewRef(is_given_tensor ? call->inputs[i] : Py_None));
    }
    for (int i = 0; outputs && i < call->output_count; i++)
        PyTuple_SetItem(outputs, i, Py_NewRef(call->outputs[i] ? call->outputs[i] : Py_None));
    return PyObject_CallFunction(make_site, "NNO", inputs, outputs, call->stream);
}

PyObject *attempt_call(operator_object *self, sorted_call *call, PyObject *make_site, uint32_t as_numbers) {
    attempt job; /* Not zeroed: its operands are several kilobytes. */
    job.self = self;
    job.call = call;
    job.as_numbers = as_numbers;
    job.writes_to_torch = false;
    job.outputs[0] = NULL;
    job.request = (tn_request){.size = sizeof(tn_request),
                               .op = self->known.op,
                               .inputs = job.inputs,
                               .input_count = (uint32_t)call->input_count,
                               .outputs = job.outputs,
                               .output_count = (uint32_t)call->output_count,
                               .attrs = call->attrs,
                               .attr_count = call->attr_count};
    memset(job.results, 0, sizeof job.results);

    job.site = make_site ? open_site(call, make_site) : NULL;
    if (make_site && !job.site)
        return NULL;

    outcome so_far = describe_inputs(&job);
    if (so_far == DONE)
        so_far = describe_outputs(&job);

    PyObject *result = NULL;
    if (so_far == DONE && job.site)
        result =
            PyObject_CallMethod(job.site, "finish", "Ny", PyLong_FromVoidPtr(&job.request), call->backends);
    else if (so_far == DONE)
        result = run_plainly(&job);

    Py_XDECREF(job.site);
    for (int i = 0; i < call->output_count; i++)
        Py_XDECREF(job.results[i]);
    return so_far == NEEDS_SITE ? attempt_call(self, call, self->usual_site, as_numbers) : result;
}
