/* The provider leaves some nodes that it could run, because the model is then faster. It may do so only if
 * ONNX Runtime has a kernel for the node, and that cannot be asked. */
#ifndef PROVIDER_LEAVABLE_H
#define PROVIDER_LEAVABLE_H

#include "../model/onnx_graph.h"

/* For a node that the provider could claim. False if in doubt. */
bool is_leavable(const onnx_node *candidate);

/* PyTorch's spelling of atan2 is NaN at the origin unless Tenon fuses it, so such a node is never left by
 * choice. */
bool may_spell_atan2(const onnx_node *candidate);

#endif
