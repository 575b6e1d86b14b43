/* The extension behind tenon.torch.compiler. Unlike tenon._native it links libtenon, and so lies beside it.
 */
#include "partitions.h"
#include "sessions.h"

/* (list, a tuple of positions). The addresses of those items, as bytes: a key that costs a tenth of id()'s.
 */
static PyObject *identities(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *items, *positions;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &items, &PyTuple_Type, &positions))
        return NULL;

    const Py_ssize_t count = PyTuple_Size(positions);
    PyObject *key = PyBytes_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof(uintptr_t));
    char *next = key ? PyBytes_AsString(key) : NULL;
    for (Py_ssize_t i = 0; key && i < count; i++, next += sizeof(uintptr_t)) {
        const uintptr_t item =
            (uintptr_t)PyList_GetItem(items, PyLong_AsSsize_t(PyTuple_GetItem(positions, i)));
        memcpy(next, &item, sizeof item);
        if (!item)
            Py_CLEAR(key);
    }
    return key;
}

static PyMethodDef functions[] = {
    {"identities", identities, METH_VARARGS, NULL},
    {"begin_session", begin_session, METH_VARARGS, NULL},
    {"lists_kernel", lists_kernel, METH_VARARGS, NULL},
    {"record_node", record_node, METH_VARARGS, NULL},
    {"add_weight", add_weight, METH_VARARGS, NULL},
    {"report_rows", report_rows, METH_VARARGS, NULL},
    {"make_partition", make_partition, METH_VARARGS, NULL},
    {"output_shapes", output_shapes, METH_VARARGS, NULL},
    {"run_partition", (PyCFunction)(void (*)(void))run_partition, METH_FASTCALL, NULL},
    {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "libtenon_torch", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit_libtenon_torch(void);

PyMODINIT_FUNC PyInit_libtenon_torch(void) {
    return PyModule_Create(&definition);
}
