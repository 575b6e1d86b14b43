/* A statically quantised model has each operator between DequantizeLinear and QuantizeLinear. ONNX Runtime
 * turns such a group into one 8-bit kernel. Tenon can do that for a product but not for a convolution, so in
 * a model with those it leaves all the groups. */
#ifndef PROVIDER_QUANTIZED_MODEL_H
#define PROVIDER_QUANTIZED_MODEL_H

#include "../model/graph.h"
#include "graph/base/memory.h"

/* For each node, whether it is left for that reason. */
const bool *find_8_bit_groups(const graph *offered, arena *memory);

#endif
