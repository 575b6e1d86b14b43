/* The shapes and dtypes of an operator's results. Asking the library takes as long as a small call, so the
 * last answers are cached. */
#ifndef TENON_NATIVE_RESULTS_H
#define TENON_NATIVE_RESULTS_H

#include "native.h"

enum { KEY_WORDS = 64, KEPT_RESULTS = 8 };

/* What decides a result. A length over KEY_WORDS marks a call that cannot be cached. */
typedef struct result_key {
    int length;
    int64_t words[KEY_WORDS];
} result_key;

typedef struct result_cache {
    tn_context *context;
    uint32_t host_inputs; /* A bit for each input whose values may decide a shape. */
    PyObject *dtypes;     /* From Tenon's dtypes to those of the library whose arrays the results are. */
    result_key keys[KEPT_RESULTS];
    PyObject *answers[KEPT_RESULTS];
    int oldest;
} result_cache;

/* A new tuple of a shape and a dtype, or NULL with an exception. */
PyObject *describe_result(result_cache *cache, const tn_request *request, uint32_t output);

void forget_results(result_cache *cache);

#endif
