#include "partitions.h"

#include "graph/run/graph.h"
#include "read_listing.h"
#include "sessions.h"

static const char capsule_name[] = "tenon.partition";

typedef struct partition {
    PyObject *session_capsule, *written; /* `written` is only for reading. */
    torch_session *owner;
    arena memory;
    const listing *listed;
    graph *runnable;
} partition;

static void destroy(partition *self) {
    graph_destroy(self->runnable);
    arena_free(&self->memory);
    Py_DECREF(self->session_capsule);
    free(self);
}

static void destroy_capsule(PyObject *capsule) {
    destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

static void read_partition(void *untyped) {
    partition *self = untyped;
    self->listed = read_listing(&self->owner->shared.tenon, self->written, &self->memory);
}

PyObject *make_partition(PyObject *module, PyObject *arguments) {
    (void)module;
    partition draft = {0};
    if (!PyArg_ParseTuple(arguments, "OO", &draft.session_capsule, &draft.written))
        return NULL;
    draft.owner = session_in(draft.session_capsule);
    if (!draft.owner)
        return NULL;

    partition *self = malloc(sizeof *self);
    if (!self)
        return PyErr_NoMemory();
    *self = draft;
    Py_INCREF(self->session_capsule);

    session *shared = &self->owner->shared;
    tn_status status = with_session_locked(shared, read_partition, self);
    if (status == TN_OK)
        status = graph_create(shared, &self->listed->source, &self->runnable);

    PyObject *capsule =
        succeeded(self->owner, status) ? PyCapsule_New(self, capsule_name, destroy_capsule) : NULL;
    if (!capsule)
        destroy(self);
    return capsule;
}

/* ---- One call from Python ---- */

typedef struct job {
    const partition *self;
    PyObject *sizes, *inputs, *outputs;
    arena scratch;
    tn_tensor *tensors; /* The inputs, the sizes, and then the outputs. */
    tn_output_shape *shapes;
    void *stream;
} job;

static const int64_t *read_given_sizes(job *work) {
    if (PyTuple_Size(work->sizes) != work->self->listed->size_count)
        invalid("a partition has been given the wrong number of sizes");
    return read_integers(work->sizes, &work->scratch);
}

static void find_shapes(void *untyped) {
    job *work = untyped;
    const listing *listed = work->self->listed;
    const tn_tensor *inputs = outline_inputs(listed, read_given_sizes(work), &work->scratch);
    work->shapes = NEW(&work->scratch, tn_output_shape, listed->source.output_count);

    tn_status status = graph_output_shapes(work->self->runnable, inputs, work->shapes);
    if (status != TN_OK)
        rethrow(status);
}

static PyObject *shapes_as_list(const tn_output_shape *shapes, int32_t count) {
    PyObject *list = PyList_New(count);
    for (int32_t i = 0; list && i < count; i++) {
        const Py_ssize_t bytes = shapes[i].rank * (Py_ssize_t)sizeof(int64_t);
        PyObject *item = Py_BuildValue("Iy#", shapes[i].dtype, (const char *)shapes[i].shape, bytes);
        if (!item || PyList_SetItem(list, i, item) != 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *output_shapes(PyObject *module, PyObject *arguments) {
    (void)module;
    job work = {0};
    PyObject *capsule, *shapes = NULL;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &work.sizes))
        return NULL;

    work.self = PyCapsule_GetPointer(capsule, capsule_name);
    if (work.self && succeeded(work.self->owner, catch_failure(find_shapes, &work)))
        shapes = shapes_as_list(work.shapes, work.self->listed->source.output_count);
    arena_free(&work.scratch);
    return shapes;
}

static void describe_all(const pytorch *torch, PyObject *tensors, int32_t count, tn_tensor *described) {
    if (PyTuple_Size(tensors) != count)
        invalid("a partition has been given the wrong number of tensors");
    for (int32_t i = 0; i < count; i++)
        if (!describe_torch_tensor(torch, PyTuple_GetItem(tensors, i), &described[i]))
            fail(TN_FAILED, "PyTorch cannot describe a tensor");
}

static tn_tensor *outputs_of(const job *work) {
    return work->tensors + work->self->listed->tensor_inputs + 1;
}

static void describe_run(void *untyped) {
    job *work = untyped;
    const listing *listed = work->self->listed;
    const pytorch *torch = &work->self->owner->torch;
    work->tensors = NEW(&work->scratch, tn_tensor, listed->tensor_inputs + 1 + listed->source.output_count);

    describe_all(torch, work->inputs, listed->tensor_inputs, work->tensors);
    work->tensors[listed->tensor_inputs] =
        input_of_sizes(listed, read_given_sizes(work), NEW(&work->scratch, int64_t, 1));
    describe_all(torch, work->outputs, listed->source.output_count, outputs_of(work));

    /* All outputs are on one device. */
    const tn_device device = outputs_of(work)->device;
    if (device.type != TN_DEVICE_CPU &&
        torch->tensors->current_stream(device.type, device.index, &work->stream))
        fail(TN_FAILED, "PyTorch has no current stream");
}

PyObject *run_partition(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    enum { PARTITION, SIZES, INPUTS, OUTPUTS, ARGUMENTS };
    (void)module;
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "run_partition takes %d arguments", ARGUMENTS);
    job work = {.self = PyCapsule_GetPointer(arguments[PARTITION], capsule_name),
                .sizes = arguments[SIZES],
                .inputs = arguments[INPUTS],
                .outputs = arguments[OUTPUTS]};
    if (!work.self)
        return NULL;

    tn_status status = catch_failure(describe_run, &work);
    if (status == TN_OK) {
        PyThreadState *saved = PyEval_SaveThread();
        status = graph_run(work.self->runnable, work.tensors, outputs_of(&work), work.stream);
        PyEval_RestoreThread(saved);
    }
    arena_free(&work.scratch);
    return succeeded(work.self->owner, status) ? Py_NewRef(Py_None) : NULL;
}
