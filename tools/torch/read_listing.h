/* From Python's tuples to a listing. The caller has the GIL and the session's lock. A function fails as in
 * graph/base/fail.h, and may then leave a Python exception set. */
#ifndef TORCH_READ_LISTING_H
#define TORCH_READ_LISTING_H

#include "tools/python/native/python_api.h"

#include "listing.h"

/* `written` is (instructions, outputs, the number of sizes that a run is given). */
listing *read_listing(engine *tenon, PyObject *written, arena *memory);

/* Of a tuple. */
int64_t *read_integers(PyObject *integers, arena *memory);

#endif
