/* A variant: a graph, compiled for all the runs that pass one set of guards. Its sizes and offsets are
 * symbolic. */
#ifndef GRAPH_RUN_VARIANT_H
#define GRAPH_RUN_VARIANT_H

#include "graph/schedule/buffers.h"
#include "key.h"
#include "session.h"

/* What is kept of a buffer in the workspace, or of a folded one. */
typedef struct block {
    int32_t device;
    dim bytes;

    /* In the workspace. */
    int32_t index;
    int32_t first_step, last_step;
    bool is_filled; /* By a FILL. It has a place of its own, so that the next run of the program can keep it.
                     */

    /* Folded. A device gets its copy of `on_host` or `weight` when the variant is first bound. */
    const void *on_host;
    struct weight *weight;
    const void *data;
    tn_tensor *uploaded;
} block;

typedef struct step_operand {
    bool is_present; /* A host input is not. */
    buffer_kind kind;
    int32_t index; /* Of the input, the output, or the block in the workspace. */
    int32_t device;
    dim offset; /* From the start of the buffer, or from the first element of an input or output. */
    union {
        struct weight *weight; /* IN_WEIGHT */
        block *folded;         /* IN_FOLDED */
    };
} step_operand;

/* What a FILL writes: `elements`, or if that is NULL a range. */
typedef struct filling {
    tn_dtype dtype;
    dim start, step;
    const dim *elements;
} filling;

typedef struct step {
    call_kind kind;
    int32_t device;
    int32_t probe; /* For a call, the index of its probed_call. */
    int16_t input_count, output_count;
    bool has_immutable_input;
    bool has_moving_constant; /* The offset of a constant's view depends on the sizes. */
    step_operand *operands;   /* Inputs first. */
    source_record *origin;
    const char *op;
    call_stats *stats; /* Set when the variant is first bound. */

    dim count; /* The bytes of a TRANSFER, or the elements of a FILL. */
    const filling *filled;
} step;

/* A count that each run adds to, and the note that the call list gets as often. */
typedef struct transfer_note {
    struct transfer_note *next;
    missing_kernel_stats *missing; /* NULL for the note of the transfers that are made. */
    const char *text;
    int32_t transfers;
} transfer_note;

typedef struct output_type {
    tn_dtype dtype;
    int32_t rank;
    const dim *lengths;
} output_type;

typedef struct step_plan {
    const tn_plan *plan;   /* NULL unless the step is a call. */
    const tn_plan *lender; /* As for tn_plan_run_tensors. */
} step_plan;

typedef struct program_plans {
    step_plan *steps;

    /* With a reference to each. The probes come first, by their index. */
    int32_t held_count;
    shared_plan **held;
} program_plans;

void release_plans(plan_table *table, program_plans *plans);

typedef struct variant {
    arena memory;
    int32_t references; /* Under the session's lock. */
    shape_env env;
    int32_t input_exprs; /* So many of the first expressions need only the inputs' words of a key. */
    output_type *outputs;

    probed_calls probed;
    device_set devices; /* Those that have a step. */
    int32_t step_count, block_count, folded_count;
    step *steps;
    block *blocks; /* Those in the workspace, in the order of their first steps. */
    block *folded;
    transfer_note *notes;

    /* The plans of the variant's first program. Later programs run on their constants. */
    plan_table *table;
    program_plans first;
} variant;

/* The session's lock guards these. Both return a variant with one reference. A variant that is only traced
 * has its outputs' types and their guards, and needs only the inputs' words. */
variant *variant_trace(session *owner, const graph_source *source, const run_key *key);
variant *variant_compile(session *owner, const graph_source *source, const run_key *key, prober *asker);

/* Accepts NULL. */
void variant_release(variant *self);

/* `values` is as for dim_value. */
void describe_outputs(const variant *self, int32_t count, const int64_t *values, tn_output_shape *shapes);

#endif
