/* Copying a graph out of ONNX Runtime, whose own graph is valid only during one call. */
#ifndef PROVIDER_READ_GRAPH_H
#define PROVIDER_READ_GRAPH_H

#include "../model/onnx_graph.h"
#include "api.h"
#include "graph/base/memory.h"

typedef struct graph_reader {
    arena *memory; /* For the copy. */
    arena scratch;
    void *values_by_name;
    int32_t value_count;

    const OrtNode **originals; /* One for each node that has been read. */
} graph_reader;

void read_graph(graph_reader *reader, const OrtGraph *original, onnx_graph *copy);

/* The values of the graph just read that are a node's inputs, or its outputs. */
onnx_value **read_inputs(graph_reader *reader, const OrtNode *original, int32_t *count);
onnx_value **read_outputs(graph_reader *reader, const OrtNode *original, int32_t *count);

/* Borrowed from ONNX Runtime, and valid only as long as the original graph. */
const OrtValueInfo *original_of(const onnx_value *copy);

/* Frees the scratch memory. The reader can then read another graph. */
void reader_clear(graph_reader *reader);

#endif
