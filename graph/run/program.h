/* A program: the plans that compute a partition for one set of input shapes. Any number of threads may run a
 * program at once. */
#ifndef GRAPH_RUN_PROGRAM_H
#define GRAPH_RUN_PROGRAM_H

#include "session.h"

typedef struct partition_input {
    tn_dtype dtype;
    bool decides_shape; /* The elements are needed to compile, so they are folded. */
} partition_input;

/* Nodes of the source model that run together, as the front end describes them. */
typedef struct partition {
    int32_t input_count, output_count;
    const partition_input *inputs;

    /* Adds the partition's IR to a trace, and sets each of `outputs` to a node from add_result. */
    void (*trace)(const struct partition *self, trace *tracer, node *const *inputs, node **outputs);
} partition;

/* Marks a value as an output of the graph. If the output needs a copy, as an input that is passed through
 * does, the report charges that copy to the tracer's origin. */
node *add_result(trace *tracer, node *value);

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
    struct upload_list *uploads; /* The folded values that were uploaded to devices. */
} program;

/* Returns a program with one reference. The program is valid only for arguments of these shapes, with the
 * same data in each argument that decides a shape. */
program *program_create(session *owner, const partition *source, const argument *arguments);
void program_release(program *self);

void program_run(const program *self, const argument *arguments, void *const *outputs,
                 const workspace *memory);

#endif
