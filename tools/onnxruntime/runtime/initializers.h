/* Giving a partition's constants their elements.
 *
 * The graph that ONNX Runtime compiles has the model's own initializers. A weight that `add_initializer` has
 * replaced shows only in a run, and only if the initializers are kept as inputs of the partition. */
#ifndef PROVIDER_INITIALIZERS_H
#define PROVIDER_INITIALIZERS_H

#include "../model/onnx_graph.h"
#include "api.h"
#include "external_data.h"
#include "graph/run/session.h"

/* An initializer that is an input of the partition. */
typedef struct passed_initializer {
    onnx_value *constant;
    size_t input;           /* In ONNX Runtime's numbering. */
    file_position position; /* Where the initializer's external data was read from, if it has any. */
} passed_initializer;

typedef struct passed_initializers {
    int32_t count;
    passed_initializer *items;
} passed_initializers;

/* The state of one call of Compile. The partitions of that call often share weights. */
typedef struct compile_batch {
    session *owner;
    arena scratch;
    struct named_weight *weights;
} compile_batch;

/* Reads the external data, and each initializer that no run will pass. The session must be locked. */
void read_initializers(compile_batch *batch, const OrtGraph *original, const onnx_graph *copy,
                       passed_initializers *passed);

/* Reads the other initializers from the inputs of the first run. The session must be locked. */
void read_passed_initializers(session *owner, const OrtKernelContext *kernel,
                              const passed_initializers *passed, arena *scratch);

#endif
