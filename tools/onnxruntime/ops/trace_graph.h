/* Tracing a partition: lowering its ONNX nodes, in order, to the IR. */
#ifndef PROVIDER_TRACE_GRAPH_H
#define PROVIDER_TRACE_GRAPH_H

#include "../model/onnx_graph.h"
#include "graph/run/source.h"

/* ONNX nodes that run together, with the values that ONNX Runtime passes in and gets back. */
typedef struct onnx_partition {
    graph_source common; /* First, so that a cast finds the rest. */
    onnx_graph graph;
    onnx_value **inputs, **outputs;
} onnx_partition;

/* Fills in `common`. The caller has set the other fields, and the two counts in `common`. */
void describe_partition(onnx_partition *self, arena *memory);

#endif
