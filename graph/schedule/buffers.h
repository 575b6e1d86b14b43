/* Buffers, the calls on them, and the copies and transfers that bring a node's elements to the layout and the
 * device that a call needs. */
#ifndef GRAPH_SCHEDULE_BUFFERS_H
#define GRAPH_SCHEDULE_BUFFERS_H

#include "graph/ir/node.h"

typedef enum buffer_kind { IN_WORKSPACE, IN_INPUT, IN_OUTPUT, IN_WEIGHT, IN_FOLDED } buffer_kind;

/* A buffer is written completely before any call reads it. */
typedef struct buffer {
    buffer_kind kind;
    int32_t device;
    int32_t index; /* Of the input or output. */
    int64_t bytes;

    /* IN_WEIGHT has a weight. IN_FOLDED has data, which is on the host whatever the device, or else a weight
     * that must not be passed as a constant. */
    struct weight *weight;
    const void *data;

    /* Buffers with the same bytes, on the devices that have needed them. */
    struct buffer *device_copies[MAX_DEVICES];

    /* For IN_WORKSPACE, set by plan_workspace. */
    int64_t offset;
    const struct scheduled_call *last_use;
    struct buffer *next_live;
    bool has_offset;
} buffer;

/* Where a node's elements are. */
typedef struct buffer_view {
    buffer *storage;
    tn_dtype dtype;
    shape shape;
    buffer_layout layout;

    /* The latest copy of these elements in another layout, or NULL. */
    struct buffer_view *other_layout_copy;

    /* The copy on each device to which this view was transferred without the rest of its buffer. */
    struct buffer_view *partial_copies[MAX_DEVICES];
} buffer_view;

typedef enum call_kind {
    RANKED_CALL,   /* Dispatched by the user's ranking. */
    INTERNAL_CALL, /* Run in the engine's internal context. */
    TRANSFER,      /* Of one row-major operand, between the host and the call's device. */
} call_kind;

typedef struct scheduled_call {
    struct scheduled_call *next;
    call_kind kind;
    operation op;
    int32_t device;
    source_record *origin;
    int32_t input_count, output_count;
    buffer_view *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];
} scheduled_call;

typedef struct scheduler {
    const engine *tenon;
    arena *memory;
    bool keeps_row_major;  /* The layout pass is disabled. */
    source_record *origin; /* Of the calls that are added next. */
    scheduled_call **end;  /* Where the next call is linked. */
} scheduler;

void add_call(scheduler *self, scheduled_call added);

/* A view that fills a new buffer. `storage` describes the buffer, except for its size. */
buffer_view *new_buffer(scheduler *self, buffer storage, tn_dtype dtype, const shape *dims,
                        buffer_layout layout);

/* A view in an existing buffer. */
buffer_view *view_in(scheduler *self, buffer *storage, tn_dtype dtype, const shape *dims,
                     buffer_layout layout);

/* Both return `source` itself if it needs no copy. in_layout may return a view on another device. */
buffer_view *on_device(scheduler *self, buffer_view *source, int32_t device);
buffer_view *in_layout(scheduler *self, buffer_view *source, const buffer_layout *wanted);

/* The same view of a weight's values in an ordinary tensor, for a call that must not get a constant. */
buffer_view *as_plain_tensor(scheduler *self, const buffer_view *view);

/* As in_layout, but always copies. */
buffer_view *copy_to_workspace(scheduler *self, buffer_view *source, const buffer_layout *wanted);

/* Whether a backend on a device would copy the source to another layout. */
bool can_copy_on(const scheduler *self, const buffer_view *source, const buffer_layout *wanted,
                 int32_t device);

/* The device of the first listed backend that would make that copy, or else the host. */
int32_t device_for_copy(const scheduler *self, const buffer_view *source, const buffer_layout *wanted);

/* Copies on the target's device, which must be the host or a device for which can_copy_on holds. */
void add_copy(scheduler *self, buffer_view *source, buffer_view *target);

/* As add_copy, for a row-major target on the host. A source on a device is downloaded straight into the
 * target where possible. */
void copy_to_host_output(scheduler *self, buffer_view *source, buffer_view *target);

#endif
