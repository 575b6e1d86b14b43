/* The extension behind tenon.torch.compiler. Unlike tenon._native it links libtenon, and so lies beside it.
 */
#include "partitions.h"
#include "sessions.h"

static PyMethodDef functions[] = {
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
