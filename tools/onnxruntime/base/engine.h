/* A session's use of Tenon, and its questions about the ranking. */
#ifndef PROVIDER_ENGINE_H
#define PROVIDER_ENGINE_H

#include "request.h"

typedef struct engine {
    tn_context *context; /* With the user's configuration. */
    tn_options options;  /* With the session's list of backends, if it has one. */

    /* cpu_simd alone and unobserved, for what is not the model's work: arithmetic on shapes, and copies that
     * no listed backend can make. */
    tn_context *housekeeping;
} engine;

/* `backends` may be NULL, and must outlive the engine. Stop it after a failure too. */
void engine_start(engine *self, const char *backends, const tn_context_options *users);
void engine_stop(engine *self);

/* Whether any backend in the ranking lists such a kernel. */
bool has_kernel(const engine *self, const char *op, tn_dtype dtype);

/* The backend that would run a request, or NULL. The request must have no constants, or they would be packed.
 */
const char *winner_of(const engine *self, const tn_request *request);

/* Whether a request would go to a backend that comes before `rival` in its ranking. */
bool goes_higher_than(const engine *self, const tn_request *request, const char *rival);

#endif
