/* A program: the plans that compute a partition for one set of input shapes. Any number of threads may run
 * it. */
#ifndef GRAPH_RUN_PROGRAM_H
#define GRAPH_RUN_PROGRAM_H

#include "session.h"

typedef struct partition_input {
    tn_dtype dtype;
    bool decides_shape; /* Its elements are needed before anything runs. */
} partition_input;

/* Nodes that run together, as their front end describes them. */
typedef struct partition {
    int32_t input_count, output_count;
    const partition_input *inputs;

    /* Adds the nodes' terms to a trace, and gives those of the outputs, each from `add_result`. */
    void (*trace)(const struct partition *self, trace *tracer, term *const *inputs, term **outputs);
} partition;

/* An output may be an input itself, and its copy belongs to the tracer's origin. */
term *add_result(trace *tracer, term *value);

/* A row-major input of one run. */
typedef struct argument {
    shape shape;
    const void *data;
} argument;

typedef struct program {
    arena memory;
    atomic_int references;
    const engine *tenon;
    int64_t workspace_bytes[MAX_DEVICES];
    shape *output_shapes;
    struct step *steps;
    struct uploaded *uploads; /* Of what was known when it was made. */
} program;

/* With one reference. It keeps the shapes of the arguments, and the data of those that decide a shape. */
program *program_create(session *owner, const partition *source, const argument *arguments);
void program_release(program *released);

void program_run(const program *compiled, const argument *arguments, void *const *outputs,
                 const workspace *memory);

#endif
