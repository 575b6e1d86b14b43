/* Tiny islands. ONNX Runtime walks the whole graph for each partition as it loads, and each partition has a
 * fixed cost in every run. So when a model falls into hundreds, those that have little work are left. */
#ifndef PROVIDER_ISLANDS_H
#define PROVIDER_ISLANDS_H

#include "stages.h"

/* Returns whether any node was left, in which case the stages must be assigned again. */
bool leave_tiny_islands(const onnx_graph *offered, claim *claims, arena *memory);

#endif
