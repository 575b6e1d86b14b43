/* Buffers, views of them, and the calls on those views. */
#ifndef GRAPH_SCHEDULE_BUFFERS_H
#define GRAPH_SCHEDULE_BUFFERS_H

#include "graph/ir/node.h"

typedef enum buffer_kind { IN_WORKSPACE, IN_INPUT, IN_OUTPUT, IN_WEIGHT, IN_FOLDED } buffer_kind;

/* A buffer is written completely before any call reads it, other than a call that updates it in place. */
typedef struct buffer {
    buffer_kind kind;
    int32_t device;
    int32_t index; /* Of the input or output. */
    dim bytes;
    dim start; /* Of an input or output: where its lowest byte is, counted from its first element. */

    /* IN_WEIGHT has the weight on the host. IN_FOLDED has data, which is on the host whatever the device, or
     * else a weight that must not be passed as a constant. */
    struct weight *weight;
    const void *data;

    /* Buffers with the same bytes, on the devices that have needed them. */
    struct buffer *device_copies[MAX_DEVICES];

    struct moved_value *value; /* See missing_kernels.c. */
    struct block *block;       /* See run/variant.c. */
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
    TRANSFER, /* Of one row-major operand, between the host and the call's device, or within one of them. */
    FILL,     /* Of a RANGE, or of a FOLDED node's symbolic elements, on the host. */
} call_kind;

typedef struct scheduled_call {
    struct scheduled_call *next;
    call_kind kind;
    operation op;
    int32_t device;
    source_record *origin;
    int32_t input_count, output_count;
    buffer_view *inputs[TN_MAX_INPUT_FIELDS], *outputs[TN_MAX_OUTPUTS];

    /* A host input has no view, since its elements are part of the call. */
    const node
        *source; /* The node of a FILL, or the call that has such inputs. NULL for a copy or a transfer. */
} scheduled_call;

typedef struct scheduler {
    trace *tracer;
    arena *memory;
    int32_t reader;       /* The device of the call whose inputs are being brought, and otherwise the host. */
    bool keeps_row_major; /* The layout pass is disabled. */
    source_record *origin; /* Of the calls that are added next. */
    scheduled_call **end;  /* Where the next call is linked. */
} scheduler;

void add_call(scheduler *self, scheduled_call added);

/* For a RANKED_CALL or an INTERNAL_CALL. */
sourced_call form_of_scheduled(trace *tracer, const scheduled_call *call);

/* A view that fills a new buffer. `storage` describes the buffer, except for its size. */
buffer_view *new_buffer(scheduler *self, buffer storage, tn_dtype dtype, const shape *dims,
                        buffer_layout layout);

/* The view of an input's or output's elements in the caller's memory. */
buffer_view *argument_view(scheduler *self, buffer_kind kind, int32_t index, const node *x,
                           const buffer_layout *layout);

/* A view in an existing buffer. */
buffer_view *view_in(scheduler *self, buffer *storage, tn_dtype dtype, const shape *dims,
                     buffer_layout layout);

bool is_immutable(const buffer *storage);

/* The same view of a weight's values in an ordinary tensor, for a call that must not get a constant. */
buffer_view *as_plain_tensor(scheduler *self, const buffer_view *view);

#endif
