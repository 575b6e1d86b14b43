/* Claiming: which nodes of an ONNX graph the provider runs, and in which partitions. */
#ifndef PROVIDER_CLAIM_H
#define PROVIDER_CLAIM_H

#include "graph/base/engine.h"
#include "stages.h"

typedef struct claim_options {
    const char *excluded_ops; /* ONNX's operator types, with a space after each, or NULL. */
    bool may_round_f16;       /* Turns off the rule in f16_groups.h. */
    bool keeps_islands;       /* Turns off the rule in islands.h. */
} claim_options;

/* Returns a claim for each node. */
claim *claim_nodes(engine *tenon, const onnx_graph *offered, const claim_options *options, arena *memory);

/* Sets `has_reader` and `decides_shape` for the values of a partition. */
void mark_read_values(const onnx_graph *partition);

#endif
