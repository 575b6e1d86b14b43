/* A session of the graph library, which Python holds in a capsule. The comment of a function for Python
 * starts with its arguments. */
#ifndef TORCH_SESSIONS_H
#define TORCH_SESSIONS_H

#include "pytorch.h"

#include "graph/run/session.h"

typedef struct torch_session {
    session shared;
    pytorch torch;
    char *backends;
    PyObject *make_error; /* From a message and a status. */
} torch_session;

/* NULL with a Python exception set. */
torch_session *session_in(PyObject *capsule);

/* Whether the status is TN_OK. Otherwise this raises the failure, unless Python has an exception already. */
bool succeeded(const torch_session *self, tn_status status);

/* (backends, precision, threads, config folders, profile, exchange API, parallel_for, make_error) */
PyObject *begin_session(PyObject *module, PyObject *arguments);

/* (session, operator, dtype) */
PyObject *lists_kernel(PyObject *module, PyObject *arguments);

/* (session, name, type, dtype, partition, reason). Returns the record's address, or 0 if a reason leaves the
 * node. */
PyObject *record_node(PyObject *module, PyObject *arguments);

/* (session, tensor, an earlier weight or 0). Returns the earlier weight if it has the same bytes, and else a
 * new one with a copy of the row-major tensor. */
PyObject *add_weight(PyObject *module, PyObject *arguments);

/* (session, whether of the missing kernels and not of the nodes) */
PyObject *report_rows(PyObject *module, PyObject *arguments);

#endif
