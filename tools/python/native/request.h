/* From sorted arguments to a request, and running that request.
 *
 * If all operands are plain and on the host, this module does everything. Otherwise the call has a site: an
 * object of _sites.py that describes the tensors, makes the results, and decides what is done with the
 * request. */
#ifndef TENON_NATIVE_REQUEST_H
#define TENON_NATIVE_REQUEST_H

#include "arguments.h"
#include "results.h"

typedef struct operator_object {
    PyObject header;
    signature known;
    result_cache results;
    PyObject *kept;     /* Keeps alive the names, and the objects below. NULL until the operator is set up. */
    PyObject *allocate; /* Makes a result on the host from a shape and a dtype. */
    PyObject *usual_site; /* Makes the site that runs a call. */
} operator_object;

/* `make_site` is NULL for a plain call. The scalars with a bit in `as_numbers` count as Python's numbers. */
PyObject *attempt_call(operator_object *self, sorted_call *call, PyObject *make_site, uint32_t as_numbers);

#endif
