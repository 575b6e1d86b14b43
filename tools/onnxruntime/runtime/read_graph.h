/* Copying a graph out of ONNX Runtime, which lends it only for one call. */
#ifndef PROVIDER_READ_GRAPH_H
#define PROVIDER_READ_GRAPH_H

#include "../model/graph.h"
#include "api.h"
#include "graph/base/memory.h"

typedef struct graph_reader {
    arena *memory; /* For the copy. */
    arena scratch;
    void *values_by_name;
    int32_t value_count;

    const OrtNode **originals; /* One for each node that has been read. */
} graph_reader;

void read_graph(graph_reader *reader, const OrtGraph *original, graph *copy);

/* The values of that graph that a node reads, or writes. */
value **read_inputs(graph_reader *reader, const OrtNode *original, int32_t *count);
value **read_outputs(graph_reader *reader, const OrtNode *original, int32_t *count);

/* Like the graph, it is only lent. */
const OrtValueInfo *original_of(const value *copy);

/* The reader can then read another graph. */
void reader_clear(graph_reader *reader);

#endif
