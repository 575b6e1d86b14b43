/* QDQ groups. A statically quantised model has each operator between DequantizeLinear and QuantizeLinear, and
 * ONNX Runtime turns such a group into one 8-bit kernel. Tenon can do that for a product but not for a
 * convolution. So in a model with an 8-bit convolution, the provider leaves all the groups. */
#ifndef PROVIDER_QDQ_GROUPS_H
#define PROVIDER_QDQ_GROUPS_H

#include "../model/onnx_graph.h"
#include "graph/base/memory.h"

/* For each node, whether it is left for that reason. */
const bool *find_qdq_groups(const onnx_graph *offered, arena *memory);

#endif
