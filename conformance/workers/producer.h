/* On some devices every copy waits for its stream, so only a kernel can leave an input pending. A producer is
 * one of the backend's own kernels, in a call that only copies: a clip without bounds, say, or a
 * multiplication by 1. */
#ifndef CONFORMANCE_WORKERS_PRODUCER_H
#define CONFORMANCE_WORKERS_PRODUCER_H

#include "buffer.h"
#include "conformance/compare/compare.h"

typedef struct producer {
    tn_plan *plan; /* NULL if the backend has no such kernel for this operand. */
    tn_tensor *scalar;
} producer;

/* Prepares a producer that copies from an operand's staging area to the operand. The values must be finite,
 * and not -0. */
producer producer_open(const backend_ref *subject, const buffer *operand);
tn_status producer_run(const producer *self, const buffer *operand);
void producer_close(producer *self);

#endif
