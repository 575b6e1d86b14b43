/* The module tenon._native: its set-up, and how it raises errors. */
#include "native.h"

#include <dlfcn.h>

#include <tenon/kernel/convert.h>

native_state native;

PyObject *raise_status(tn_status status) {
    Py_XDECREF(PyObject_CallMethod(native.helpers, "check", "i", status));
    return NULL;
}

bool refuse(const char *format, ...) {
    PyObject *error = PyObject_GetAttrString(native.helpers, "Error");
    va_list arguments;
    va_start(arguments, format);
    if (error)
        PyErr_FormatV(error, format, arguments);
    va_end(arguments);
    Py_XDECREF(error);
    return false;
}

bool is_refusal(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *answer = PyObject_CallMethod(native.helpers, "is_refusal", "(O)", error);
    Py_XDECREF(answer);
    PyErr_Restore(type, error, traceback);
    return answer == Py_True;
}

void free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

/* configure(library's handle, kinds, dtype_codes, helpers, asarray, after_write) */
static PyObject *configure(PyObject *module, PyObject *arguments) {
    (void)module;
    unsigned long long handle;
    if (!PyArg_ParseTuple(arguments, "KO!O!OOO", &handle, &PyDict_Type, &native.kinds, &PyDict_Type,
                          &native.dtype_codes, &native.helpers, &native.asarray, &native.after_write))
        return NULL;
    Py_INCREF(arguments); /* Keeps all the objects above alive. */

    native.run = dlsym((void *)handle, "tn_run");
    native.plan_run = dlsym((void *)handle, "tn_plan_run");
    native.output_describe = dlsym((void *)handle, "tn_output_describe");
    native.tensor_destroy = dlsym((void *)handle, "tn_tensor_destroy");
    native.dtype_parse = dlsym((void *)handle, "tn_dtype_parse");
    return Py_NewRef(Py_None);
}

static PyObject *bf16_bits(PyObject *module, PyObject *number) {
    (void)module;
    double real = PyFloat_AsDouble(number);
    return real == -1 && PyErr_Occurred() ? NULL : PyLong_FromLong(tn_f64_to_bf16(real));
}

static bool intern(PyObject **name, const char *text) {
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

static bool intern_names(void) {
    return intern(&native.names.out, "out") && intern(&native.names.backend, "backend") &&
           intern(&native.names.address, "_address") &&
           intern(&native.names.requires_grad, "requires_grad") && intern(&native.names.is_neg, "is_neg") &&
           intern(&native.names.is_conj, "is_conj") &&
           intern(&native.names.exchange_api, "__dlpack_c_exchange_api__") &&
           intern(&native.names.stream, "stream");
}

static bool add_type(PyObject *module, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    bool is_added = type && PyModule_AddType(module, (PyTypeObject *)type) == 0;
    Py_XDECREF(type);
    return is_added;
}

static PyMethodDef functions[] = {{"bf16_bits", bf16_bits, METH_O, NULL},
                                  {"configure", configure, METH_VARARGS, NULL},
                                  {"export", export_tensor, METH_VARARGS, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !(intern_names() && add_type(module, &operator_spec) && add_type(module, &bound_plan_spec)))
        Py_CLEAR(module);
    return module;
}
