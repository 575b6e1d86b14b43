/* export(owner, address, is_versioned): a DLPack capsule for the tn_tensor at an address, which the owner
 * keeps. */
#include "dlpack.h"
#include "native.h"

#define OLD_NAME "dltensor"
#define VERSIONED_NAME "dltensor_versioned"

/* A consumer may call this on any thread, and after Python has ended. */
static void drop_export(void *memory, PyObject *owner) {
    free(memory);
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(owner);
    PyGILState_Release(state);
}

static void delete_managed(dl_managed *self) {
    drop_export(self, self->owner);
}

static void delete_versioned(dl_versioned *self) {
    drop_export(self, self->owner);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED_NAME))
        delete_versioned(PyCapsule_GetPointer(capsule, VERSIONED_NAME));
    else if (PyCapsule_IsValid(capsule, OLD_NAME))
        delete_managed(PyCapsule_GetPointer(capsule, OLD_NAME));
}

PyObject *export_tensor(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *owner;
    unsigned long long address;
    int is_versioned;
    if (!PyArg_ParseTuple(arguments, "OKp", &owner, &address, &is_versioned))
        return NULL;

    const tn_tensor *ours = (const tn_tensor *)address;
    dl_tensor tensor = {ours->data,  ours->device,  ours->rank,       ours->dtype,
                        ours->shape, ours->strides, ours->byte_offset};
    void *memory = malloc(sizeof(dl_versioned));
    if (!memory)
        return PyErr_NoMemory();
    if (is_versioned)
        *(dl_versioned *)memory =
            (dl_versioned){.major = 1, .owner = owner, .deleter = delete_versioned, .tensor = tensor};
    else
        *(dl_managed *)memory = (dl_managed){.tensor = tensor, .owner = owner, .deleter = delete_managed};

    PyObject *capsule = PyCapsule_New(memory, is_versioned ? VERSIONED_NAME : OLD_NAME, destroy_capsule);
    if (capsule)
        Py_INCREF(owner);
    else
        free(memory);
    return capsule;
}
