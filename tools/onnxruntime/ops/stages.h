/* Cutting the claimed nodes into partitions. */
#ifndef PROVIDER_STAGES_H
#define PROVIDER_STAGES_H

#include "../model/graph.h"
#include "graph/base/memory.h"

typedef struct claim {
    const char *why_left; /* NULL if the node is ours. */

    /* Our nodes of one stage are one partition. No path leads out of a partition and back into it. */
    int32_t stage;
} claim;

/* Sets each claim's `stage`, given which nodes are left. */
void assign_stages(const graph *offered, claim *claims, arena *memory);

#endif
