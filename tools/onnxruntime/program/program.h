/* A program: the plans that compute a partition for one set of input shapes. Any number of threads may run
 * it. */
#ifndef PROVIDER_PROGRAM_H
#define PROVIDER_PROGRAM_H

#include "session.h"

/* Nodes that we run together, with the values that ONNX Runtime passes and gets. */
typedef struct partition {
    graph graph;
    int32_t input_count, output_count;
    value **inputs, **outputs;
} partition;

/* A row-major input of one run. */
typedef struct argument {
    shape shape;
    const void *data;
} argument;

typedef struct program {
    region memory;
    atomic_int references;
    const engine *tenon;
    int64_t arena_bytes[MAX_DEVICES];
    shape *output_shapes;
    struct step *steps;
    struct uploaded *uploads; /* Of what was known when it was made. */
} program;

/* With one reference. It keeps the shapes of the arguments, and the data of those that decide a shape. */
program *program_create(session *owner, const partition *source, const argument *arguments);
void program_release(program *released);

void program_run(const program *compiled, const argument *arguments, void *const *outputs,
                 const arena *memory);

#endif
