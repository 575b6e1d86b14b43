#ifndef PROVIDER_TRACE_GRAPH_H
#define PROVIDER_TRACE_GRAPH_H

#include "../model/graph.h"
#include "graph/run/program.h"

/* Nodes that we run together, with the values that ONNX Runtime passes and gets. */
typedef struct onnx_partition {
    partition common; /* First, so that a cast finds the rest. */
    graph graph;
    value **inputs, **outputs;
} onnx_partition;

/* Fills in `common`, once the rest and its two counts are complete. */
void describe_partition(onnx_partition *described, arena *memory);

#endif
