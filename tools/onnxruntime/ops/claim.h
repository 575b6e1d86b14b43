/* Claiming: which nodes of an ONNX graph the provider runs, and in which partitions. */
#ifndef PROVIDER_CLAIM_H
#define PROVIDER_CLAIM_H

#include "graph/base/engine.h"
#include "stages.h"

/* Returns a claim for each node. `may_round_f16` turns off the rule in f16_groups.h. */
claim *claim_nodes(const engine *tenon, const onnx_graph *offered, bool may_round_f16, arena *memory);

/* Sets `has_reader` and `decides_shape` for the values of a partition. */
void mark_read_values(const onnx_graph *partition);

#endif
