/* Placement: keeping calls off a device where the transfers would cost more than the calls.
 *
 * A group is a connected set of calls that the ranking puts on one device. The device keeps a group that has
 * a product, a convolution or attention, that a rule has put there, that touches a tensor which the caller
 * has there, that no other device can run, or that is the whole graph. And a call that updates an input in
 * place runs where the input is. */
#ifndef GRAPH_PASSES_PLACEMENT_H
#define GRAPH_PASSES_PLACEMENT_H

#include "graph/ir/node.h"

/* Sets `barred` of each live call afresh. */
void place_calls(trace *tracer);

#endif
