/* What a program keeps for replay. A capture holds addresses, so a program has a set of captures for each
 * workspace, and for each set of buffers that its caller uses. */
#ifndef GRAPH_RUN_CAPTURES_H
#define GRAPH_RUN_CAPTURES_H

#include "session.h"
#include "source.h"

/* The steps [first, end), which are all calls on one device. */
typedef struct stretch {
    int32_t first, end;
    tn_capture *capture;
} stretch;

typedef enum capture_state { NEVER_RUN, RUN_ONCE, CAPTURED } capture_state;

typedef struct capture_set {
    struct capture_set *next;
    capture_state state;
    int32_t stretch_count;
    stretch *stretches; /* In order. A stretch that the device would not capture is not among them. */

    int64_t workspace_number;
    int32_t address_count;
    uintptr_t addresses[]; /* Of the inputs and then of the outputs. 0 for those that no capture can use. */
} capture_set;

/* The memory of one run. */
typedef struct run_memory {
    const graph_source *source;
    const tn_tensor *inputs, *outputs;
    workspace *borrowed;
} run_memory;

/* Takes the set for this memory out of `list`, so that no other run has it, or makes an empty one. */
capture_set *capture_set_borrow(session *owner, capture_set **list, const run_memory *memory, arena *scratch);

void capture_set_return(session *owner, capture_set **list, capture_set *borrowed);

void free_capture_sets(capture_set *list);

#endif
