/* A graph, as a front end describes it. */
#ifndef GRAPH_RUN_SOURCE_H
#define GRAPH_RUN_SOURCE_H

#include "graph/ir/node.h"

typedef struct source_input {
    tn_dtype dtype;
    bool
        decides_shape; /* The elements are needed to compile, so they are folded. They must be on the host. */
} source_input;

typedef struct graph_source {
    int32_t input_count, output_count;
    const source_input *inputs;

    /* Builds the graph from inputs, constants, calls and views, and sets each of `outputs` to a node from
     * add_result. Every node needs an origin. This is called again whenever a guard fails, and may fail: see
     * base/fail.h. */
    void (*trace)(const struct graph_source *self, trace *tracer, node *const *inputs, node **outputs);
} graph_source;

#endif
