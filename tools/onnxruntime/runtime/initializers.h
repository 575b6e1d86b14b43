/* Giving a partition's constants their elements.
 *
 * The graph that ONNX Runtime compiles has the model's own initializers. A weight that `add_initializer` has
 * replaced shows only in a run, and only if the initializers are kept as inputs of the partition. */
#ifndef PROVIDER_INITIALIZERS_H
#define PROVIDER_INITIALIZERS_H

#include "../model/graph.h"
#include "api.h"
#include "external_data.h"
#include "graph/run/program.h"

/* An initializer that is an input of the partition. */
typedef struct passed_initializer {
    value *constant;
    size_t input;     /* In ONNX Runtime's numbering. */
    file_place place; /* Of external data that has been read. */
} passed_initializer;

typedef struct passed_initializers {
    int32_t count;
    passed_initializer *items;
} passed_initializers;

/* The partitions that are compiled together often share weights. */
typedef struct compiled_together {
    session *owner;
    arena scratch;
    struct named_weight *weights;
} compiled_together;

/* Reads external data, and all that no run will pass. The session must be locked. */
void read_initializers(compiled_together *batch, const OrtGraph *original, const graph *copy,
                       passed_initializers *passed);

/* Reads the rest, from the first run. The session must be locked. */
void read_passed_initializers(session *owner, const OrtKernelContext *kernel,
                              const passed_initializers *passed, arena *scratch);

#endif
