/* BoundPlan(plan, inputs, outputs): a plan with its tensors. Tensors on a GPU must be PyTorch's, and the plan
 * then runs on PyTorch's current stream.
 *
 * A tensor's memory can move, so each run describes the tensors again. A call gives False, and runs nothing,
 * if the package must describe them instead. */
#include "native.h"

#include <string.h>

enum { MAX_OPERANDS = TN_MAX_INPUTS + TN_MAX_OUTPUTS };

typedef struct bound_plan {
    PyObject header;
    const tn_plan *plan; /* NULL if every run must go through the package. */
    PyObject *kept;
    PyObject *tensors[MAX_OPERANDS]; /* The outputs start at TN_MAX_INPUTS. An absent tensor is NULL. */
    uint32_t present;                /* A bit for each tensor. */
    operand prepared[MAX_OPERANDS];
    bool takes_long;
} bound_plan;

static bool same_layout(const tn_tensor *a, const tn_tensor *b) {
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && a->flags == b->flags &&
           a->device.type == b->device.type && a->device.index == b->device.index &&
           memcmp(a->shape, b->shape, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0;
}

static PyObject *run(PyObject *object, PyObject *positional, PyObject *named) {
    (void)positional, (void)named;
    const bound_plan *self = (bound_plan *)object;
    void *data[MAX_OPERANDS] = {0};
    if (!self->plan)
        return Py_NewRef(Py_False);

    for (uint32_t rest = self->present; rest; rest &= rest - 1) {
        int i = __builtin_ctz(rest);
        operand now;
        if (!describe_tensor_anywhere(self->tensors[i], kind_of(self->tensors[i]), &now) ||
            !same_layout(&now.tensor, &self->prepared[i].tensor))
            return Py_NewRef(Py_False);
        data[i] = now.tensor.data;
    }

    tn_options options = {.size = sizeof options};
    tn_device device = self->prepared[TN_MAX_INPUTS].tensor.device;
    if (device.type != TN_DEVICE_CPU &&
        !find_current_stream(self->tensors[TN_MAX_INPUTS], device, &options.stream))
        return Py_NewRef(Py_False);

    PyThreadState *thread = self->takes_long ? PyEval_SaveThread() : NULL;
    tn_status status = native.plan_run(self->plan, (const void *const *)data, data + TN_MAX_INPUTS,
                                       options.stream ? &options : NULL);
    if (thread)
        PyEval_RestoreThread(thread);
    if (status != TN_OK)
        return raise_status(status);
    return Py_NewRef(Py_True);
}

static bool bind(bound_plan *self, PyObject *tensors, int first, int max_count) {
    if (Py_SIZE(tensors) > max_count)
        return false;
    for (int i = 0; i < Py_SIZE(tensors); i++) {
        PyObject *tensor = PyTuple_GetItem(tensors, i);
        if (tensor == Py_None)
            continue;
        if (!describe_tensor_anywhere(tensor, kind_of(tensor), &self->prepared[first + i]))
            return false;
        self->tensors[first + i] = tensor;
        self->present |= 1U << (first + i);
        self->takes_long |= is_long(tn_tensor_count(&self->prepared[first + i].tensor));
    }
    return true;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *named) {
    (void)named;
    unsigned long long plan;
    PyObject *inputs, *outputs;
    if (!PyArg_ParseTuple(arguments, "KO!O!", &plan, &PyTuple_Type, &inputs, &PyTuple_Type, &outputs))
        return NULL;

    bound_plan *self = (bound_plan *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    self->kept = Py_NewRef(arguments);
    if (bind(self, inputs, 0, TN_MAX_INPUTS) && bind(self, outputs, TN_MAX_INPUTS, TN_MAX_OUTPUTS))
        self->plan = (const tn_plan *)plan;
    return &self->header;
}

static void free_plan(PyObject *object) {
    Py_XDECREF(((bound_plan *)object)->kept);
    free_object(object);
}

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_call, run}, {Py_tp_dealloc, free_plan}, {0}};

PyType_Spec bound_plan_spec = {"tenon._native.BoundPlan", sizeof(bound_plan), 0, Py_TPFLAGS_DEFAULT, slots};
