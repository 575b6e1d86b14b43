/* Which of a graph's nodes we run, and in which partitions. */
#ifndef PROVIDER_CLAIM_H
#define PROVIDER_CLAIM_H

#include "graph/base/engine.h"
#include "stages.h"

/* One for each node. f16_groups.h says what `may_round_f16` turns off. */
claim *claim_nodes(const engine *tenon, const graph *offered, bool may_round_f16, arena *memory);

/* In a partition, marks the values that a node reads, and those that must be known while it is traced. */
void mark_read_values(const graph *partition);

#endif
