/* On the host, an f16 value between two nodes is held in f32. It would be rounded on its way from one
 * partition to another, or to or from a node of ONNX Runtime's, and might overflow there.
 *
 * A group is the nodes that such values connect. So a group runs in one partition, or all in ONNX Runtime,
 * which keeps f32 between its own nodes too. */
#ifndef PROVIDER_F16_GROUPS_H
#define PROVIDER_F16_GROUPS_H

#include "graph/base/engine.h"
#include "stages.h"

/* Leaves each group that the claims would divide. Returns whether there was one: the stages are then stale.
 */
bool leave_divided_f16_groups(const engine *tenon, const graph *offered, claim *claims, arena *memory);

#endif
