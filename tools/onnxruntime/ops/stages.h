/* Cutting the claimed nodes into partitions. */
#ifndef PROVIDER_STAGES_H
#define PROVIDER_STAGES_H

#include "../model/onnx_graph.h"
#include "graph/base/memory.h"

typedef struct claim {
    const char *unsupported_reason; /* NULL if the provider claims the node. */

    /* The claimed nodes of one stage form one partition. No path leads out of a partition and back into
     * it. */
    int32_t stage;
} claim;

/* Sets each claim's `stage`, given which nodes are left. */
void assign_stages(const onnx_graph *offered, claim *claims, arena *memory);

#endif
