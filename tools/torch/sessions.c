#include "sessions.h"

#include "graph/ir/record_rows.h"

static const char capsule_name[] = "tenon.session";

torch_session *session_in(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, capsule_name);
}

bool succeeded(const torch_session *self, tn_status status) {
    if (status == TN_OK || PyErr_Occurred())
        return status == TN_OK;

    PyObject *error = PyObject_CallFunction(self->make_error, "yi", failure_message(), status);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return false;
}

static void end_session(torch_session *self) {
    session_end(&self->shared);
    Py_DECREF(self->make_error);
    free(self->backends);
    free(self);
}

static void destroy_capsule(PyObject *capsule) {
    end_session(session_in(capsule));
}

PyObject *begin_session(PyObject *module, PyObject *arguments) {
    (void)module;
    tn_context_options options = {.size = sizeof options, .parallel_for = run_on_torch_threads};
    const char *backends;
    int profiles;
    unsigned long long tensors, parallel_for;
    PyObject *make_error;
    if (!PyArg_ParseTuple(arguments, "zzizpKKO", &backends, &options.precision, &options.threads,
                          &options.config_folders, &profiles, &tensors, &parallel_for, &make_error))
        return NULL;

    torch_session *self = calloc(1, sizeof *self);
    if (self && backends)
        self->backends = strdup(backends);
    if (!self || (backends && !self->backends)) {
        free(self);
        return PyErr_NoMemory();
    }
    self->torch.tensors = (const dl_exchange_api *)(uintptr_t)tensors;
    self->torch.parallel_for = (__typeof__(self->torch.parallel_for))(uintptr_t)parallel_for;
    self->make_error = Py_NewRef(make_error);
    options.user = &self->torch;

    PyObject *capsule = NULL;
    if (succeeded(self, session_begin(&self->shared, self->backends, &options)))
        capsule = PyCapsule_New(self, capsule_name, destroy_capsule);
    self->shared.waits_after_calls = profiles;
    if (!capsule)
        end_session(self);
    return capsule;
}

/* A converter for PyArg_ParseTuple. */
static int to_session(PyObject *capsule, torch_session **found) {
    *found = session_in(capsule);
    return *found != NULL;
}

/* ---- Kernels ---- */

typedef struct kernel_question {
    torch_session *self;
    const char *op;
    tn_dtype dtype;
    bool answer;
} kernel_question;

static void answer_question(void *untyped) {
    kernel_question *job = untyped;
    const char *lasting_name = schema_of((operation){.name = job->op})->name;
    job->answer = has_kernel(&job->self->shared.tenon, lasting_name, job->dtype);
}

PyObject *lists_kernel(PyObject *module, PyObject *arguments) {
    (void)module;
    kernel_question job = {0};
    if (!PyArg_ParseTuple(arguments, "O&sI", to_session, &job.self, &job.op, &job.dtype) ||
        !succeeded(job.self, with_session_locked(&job.self->shared, answer_question, &job)))
        return NULL;
    return PyBool_FromLong(job.answer);
}

/* ---- Records ---- */

typedef struct recording {
    torch_session *self;
    const char *name, *type, *reason;
    tn_dtype dtype;
    int32_t partition;
    source_record *added;
} recording;

static void add_record(void *untyped) {
    recording *job = untyped;
    records *table = &job->self->shared.records;
    if (job->reason) {
        record_unclaimed(table, job->name, job->type, job->reason);
        return;
    }
    job->added = record_claimed(table, job->name, job->type, job->partition);
    job->added->dtype = job->dtype;
}

PyObject *record_node(PyObject *module, PyObject *arguments) {
    (void)module;
    recording job = {0};
    if (!PyArg_ParseTuple(arguments, "O&ssIiz", to_session, &job.self, &job.name, &job.type, &job.dtype,
                          &job.partition, &job.reason) ||
        !succeeded(job.self, with_session_locked(&job.self->shared, add_record, &job)))
        return NULL;
    return PyLong_FromVoidPtr(job.added);
}

typedef struct rows_request {
    torch_session *self;
    int of_kernels;
    FILE *file;
} rows_request;

static void write_rows(void *untyped) {
    const rows_request *job = untyped;
    if (job->of_kernels)
        write_kernel_rows(&job->self->shared.records, job->file);
    else
        write_node_rows(&job->self->shared.records, "torch", job->file);
}

PyObject *report_rows(PyObject *module, PyObject *arguments) {
    (void)module;
    rows_request job = {0};
    if (!PyArg_ParseTuple(arguments, "O&p", to_session, &job.self, &job.of_kernels))
        return NULL;

    char *text = NULL;
    size_t length = 0;
    job.file = open_memstream(&text, &length);
    if (!job.file)
        return PyErr_NoMemory();
    with_session_locked(&job.self->shared, write_rows, &job);
    const bool is_whole = !(ferror(job.file) | fclose(job.file));

    PyObject *rows = is_whole ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, "replace") : PyErr_NoMemory();
    free(text);
    return rows;
}

/* ---- Weights ---- */

typedef struct weight_request {
    torch_session *self;
    tn_tensor values;
    weight *earlier, *result;
} weight_request;

/* `room` takes as many bytes as the weight has. A weight that cannot be read counts as another. */
static bool holds_bytes(const engine *tenon, const weight *earlier, const void *bytes, void *room) {
    const tn_tensor *constant = earlier->constant;
    const tn_tensor target = tn_tensor_of(room, constant->dtype, constant->rank, constant->shape);
    return bytes && tn_tensor_copy(tenon->context, constant, &target, NULL) == TN_OK &&
           memcmp(room, bytes, (size_t)weight_bytes(earlier)) == 0;
}

static void find_or_copy(void *untyped) {
    weight_request *job = untyped;
    session *owner = &job->self->shared;
    const size_t bytes = (size_t)(tn_tensor_count(&job->values) * tn_dtype_size(job->values.dtype));
    void *copy = allocate_or_fail(bytes + 1);

    if (job->earlier && holds_bytes(&owner->tenon, job->earlier, job->values.data, copy)) {
        free(copy);
        job->result = job->earlier;
        return;
    }

    if (bytes > 0)
        memcpy(copy, job->values.data, bytes);
    tn_tensor copied = tn_tensor_of(copy, job->values.dtype, job->values.rank, job->values.shape);
    job->result = weight_create(&owner->tenon, &owner->weights, (borrowed_values){copied, free, copy});
}

PyObject *add_weight(PyObject *module, PyObject *arguments) {
    (void)module;
    weight_request job = {0};
    PyObject *tensor;
    unsigned long long earlier;
    if (!PyArg_ParseTuple(arguments, "O&OK", to_session, &job.self, &tensor, &earlier) ||
        !describe_torch_tensor(&job.self->torch, tensor, &job.values))
        return NULL;

    job.earlier = (weight *)(uintptr_t)earlier;
    if (!succeeded(job.self, with_session_locked(&job.self->shared, find_or_copy, &job)))
        return NULL;
    return PyLong_FromVoidPtr(job.result);
}
