/* A listing as a graph that can run, which Python holds in a capsule. */
#ifndef TORCH_PARTITIONS_H
#define TORCH_PARTITIONS_H

#include "tools/python/native/python_api.h"

/* (session, listing). The partition keeps its session alive. */
PyObject *make_partition(PyObject *module, PyObject *arguments);

/* (partition, sizes). Traces the listing, and returns each output's dtype, and its shape as the bytes of i64.
 */
PyObject *output_shapes(PyObject *module, PyObject *arguments);

/* (partition, sizes, inputs, outputs), where the last three are tuples. */
PyObject *run_partition(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

#endif
