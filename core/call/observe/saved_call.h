/* What a plan keeps of its call, when calls are recorded or verified. */
#ifndef CORE_CALL_OBSERVE_SAVED_CALL_H
#define CORE_CALL_OBSERVE_SAVED_CALL_H

#include "call/validate.h"

typedef struct saved_call {
    arena memory;
    const op_type *op;

    /* With the schema's types. An attribute that has its default is none. */
    tn_value attrs[TN_MAX_ATTRS];

    /* The inputs that decide shapes, row-major and with their data. The others are NULL. */
    const tn_tensor *host_inputs[TN_MAX_INPUTS];
    uint32_t input_count;
    uint32_t constant_inputs; /* A bit for each input that is a constant. */

    /* The call's lines in the call list, NULL until first run. Entry 0 is the call out of place, and entry 1
     * + i is the call in place on input i. */
    recorded_call *_Atomic recorded[1 + TN_MAX_INPUT_FIELDS];
} saved_call;

/* Free `*saved` whatever this returns. */
tn_status saved_call_make(const checked_call *checked, saved_call **saved);

/* NULL is ignored. */
void saved_call_free(saved_call *saved);

/* A row-major copy of a host tensor that has strides, or NULL when out of memory. */
tn_tensor *row_major_copy(arena *memory, const tn_tensor *source);

#endif
