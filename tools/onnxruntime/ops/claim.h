/* Which of a graph's nodes we run, and in which partitions. */
#ifndef PROVIDER_CLAIM_H
#define PROVIDER_CLAIM_H

#include "../base/engine.h"
#include "../base/region.h"
#include "../model/graph.h"

typedef struct claim {
    const char *why_left; /* NULL if the node is ours. */

    /* Our nodes of one stage are one partition. No path leads out of a partition and back into it. */
    int32_t stage;
} claim;

/* One for each node. f16_groups.h says what `may_round_f16` turns off. */
claim *claim_nodes(const engine *tenon, const graph *offered, bool may_round_f16, region *memory);

/* In a partition, marks the values that a node reads, and those that must be known while it is traced. */
void mark_read_values(const graph *partition);

#endif
