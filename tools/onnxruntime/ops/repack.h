/* Quantised constants, rearranged once before a partition's first run.
 *
 * - The weights of a DequantizeLinear that feeds a product become blocked rows, as graph/ir/blocked.h has
 * them. So do the 4-bit integers of a GatherBlockQuantized.
 * - Any other 4-bit integers are widened to 8 bits, since no dtype of Tenon's has half a byte.
 * - Embeddings that are tied to a MatMulNBits share its weight.
 *
 * An original is freed as soon as it has no reader left. */
#ifndef PROVIDER_REPACK_H
#define PROVIDER_REPACK_H

#include "../model/onnx_graph.h"
#include "graph/run/session.h"

/* The session must be locked. After a failure, it may be called again. */
void repack_constants(session *owner, onnx_graph *partition, arena *scratch);

#endif
