/* The transfers that a device would save if it had one more kernel. */
#ifndef GRAPH_SCHEDULE_MISSING_KERNELS_H
#define GRAPH_SCHEDULE_MISSING_KERNELS_H

#include "buffers.h"

typedef struct saving {
    struct saving *next;
    const ranked *place; /* Of the device's first backend, in the ranking of the kernel. */
    const char *op;      /* The schema's own name. */
    tn_dtype dtype;
    int32_t transfers; /* In one run. It may be 0 or less. */
} saving;

/* Has an entry for each kernel for whose lack a call has gone to a lower-ranked device. */
const saving *count_savings(trace *tracer, const scheduled_call *calls);

#endif
