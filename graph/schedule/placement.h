/* Buffers, the calls on them, and getting a term's elements to where a call wants them. */
#ifndef GRAPH_SCHEDULE_PLACEMENT_H
#define GRAPH_SCHEDULE_PLACEMENT_H

#include "graph/ir/term.h"

typedef enum buffer_kind { IN_WORKSPACE, IN_INPUT, IN_OUTPUT, IN_WEIGHT, IN_KNOWN } buffer_kind;

/* All that writes one comes before all that reads it. */
typedef struct buffer {
    buffer_kind kind;
    int32_t device;
    int32_t index;         /* Of the input or output. */
    struct weight *weight; /* IN_KNOWN may have one in place of data. It is then no constant. */
    const void *data;      /* IN_KNOWN, on the host whatever the device. */
    int64_t bytes;
    struct buffer *twins[MAX_DEVICES]; /* With the same bytes, on the devices that have needed them. */

    /* IN_WORKSPACE. workspace.c sets these. */
    int64_t offset;
    const struct scheduled_call *last_use;
    struct buffer *next_in_use;
    bool has_offset;
} buffer;

/* Where a term's elements are. */
typedef struct placement {
    buffer *home;
    tn_dtype dtype;
    shape shape;
    layout layout;
    struct placement *other_copy;         /* Of the same elements in another layout, if one has been made. */
    struct placement *moved[MAX_DEVICES]; /* The same on each device, if they went without their buffer. */
} placement;

typedef enum call_kind {
    RANKED_CALL,
    HOUSEKEEPING_CALL, /* See engine.h. */
    TRANSFER,          /* Of one row-major operand, between the host and the call's device. */
} call_kind;

typedef struct scheduled_call {
    struct scheduled_call *next;
    call_kind kind;
    operation op;
    int32_t device;
    node_record *origin;
    int32_t input_count, output_count;
    placement *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
} scheduled_call;

typedef struct scheduler {
    const engine *tenon;
    arena *memory;
    node_record *origin;
    scheduled_call **end;
} scheduler;

void add_call(scheduler *self, scheduled_call added);

/* In a new buffer like `home`, which it fills. */
placement *place(scheduler *self, buffer home, tn_dtype dtype, const shape *of, layout placed);

placement *view_in(scheduler *self, buffer *home, tn_dtype dtype, const shape *of, layout placed);

/* Each of these gives the source itself if that will do. The second may change the device. */
placement *on_device(scheduler *self, placement *source, int32_t device);
placement *in_layout(scheduler *self, placement *source, const layout *wanted);

/* The same view of a weight, for calls that must not get a constant. */
placement *outside_its_constant(scheduler *self, const placement *view);

/* Always a new buffer. */
placement *copy_to_workspace(scheduler *self, placement *source, const layout *wanted);

/* Whether a backend on a device would copy the source to another layout. */
bool can_copy_on(const scheduler *self, const placement *source, const layout *wanted, int32_t device);

/* That of the first listed backend that would, or else the host. */
int32_t device_for_copy(const scheduler *self, const placement *source, const layout *wanted);

/* On the target's device, which must be the host or one that can. */
void add_copy(scheduler *self, placement *source, placement *target);

/* The same for a row-major target on the host, and a source anywhere. */
void deliver(scheduler *self, placement *source, placement *target);

#endif
