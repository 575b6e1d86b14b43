/* Turning a trace into calls on buffers. A view becomes strides where it can, and a copy where it cannot. */
#ifndef PROVIDER_SCHEDULE_H
#define PROVIDER_SCHEDULE_H

#include "../trace/term.h"

typedef enum buffer_kind { IN_ARENA, IN_INPUT, IN_OUTPUT, IN_WEIGHT, IN_KNOWN } buffer_kind;

typedef struct buffer {
    buffer_kind kind;
    int32_t index; /* Of the input or output. */
    struct weight *weight;
    const void *data; /* IN_KNOWN */
    int64_t bytes;

    /* IN_ARENA. arena.c sets these. */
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
    struct placement *other_copy; /* Of the same elements in another layout, if one has been made. */
} placement;

typedef struct scheduled_call {
    struct scheduled_call *next;
    operation op;
    const node *origin;
    bool is_housekeeping; /* See engine.h. */
    int32_t input_count, output_count;
    placement *inputs[MAX_INPUTS], *outputs[MAX_OUTPUTS];
} scheduled_call;

/* The calls in their order. They leave each of `outputs` row-major in the buffer of its index. */
scheduled_call *schedule(const trace *tracer, term_list outputs);

#endif
