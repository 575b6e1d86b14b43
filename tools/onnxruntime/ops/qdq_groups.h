/* QDQ groups. A quantised model has DequantizeLinear before an operator, and may have QuantizeLinear after
 * it. ONNX Runtime turns such a group into one kernel on the integers, but only if it has the whole group.
 * Otherwise the weights are dequantised in every run. So the provider takes a group whole, or leaves it
 * whole. */
#ifndef PROVIDER_QDQ_GROUPS_H
#define PROVIDER_QDQ_GROUPS_H

#include "stages.h"

/* Leaves the rest of each group that has a node left. */
void leave_divided_qdq_groups(const onnx_graph *offered, claim *claims);

#endif
