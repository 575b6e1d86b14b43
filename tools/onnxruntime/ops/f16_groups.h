/* On the host, an f16 value between two nodes is held in f32. On its way from one partition to another, or to
 * or from a node that ONNX Runtime runs, the value would be rounded to f16, and might overflow.
 *
 * An f16 group is a connected component of the nodes that such values join. A group must run in one
 * partition, or else entirely in ONNX Runtime, which also keeps f32 between its nodes. */
#ifndef PROVIDER_F16_GROUPS_H
#define PROVIDER_F16_GROUPS_H

#include "graph/base/engine.h"
#include "stages.h"

/* Leaves to ONNX Runtime each group that the claims would divide. Returns whether any node was left, in which
 * case the stages must be assigned again. */
bool leave_divided_f16_groups(engine *tenon, const onnx_graph *offered, claim *claims, arena *memory);

#endif
