/* Where a call of the IR would run, and the rule that a rewrite never takes work from a higher-ranked
 * backend. */
#ifndef GRAPH_PASSES_RANKING_H
#define GRAPH_PASSES_RANKING_H

#include "graph/ir/node.h"

/* The devices that placement has left to a call, and that have room for it. A call that none of them takes
 * may still run on another. */
device_set allowed_devices(const trace *tracer, const node *call_node);

/* With row-major operands. NULL if no backend takes the call. */
const ranked *runner_of(trace *tracer, const node *call_node);

/* Whether a backend above `other` takes the call. */
bool runs_above(trace *tracer, const node *call_node, const ranked *other);

/* Whether some backend takes the call `fused`, and no backend above that one would take a replaced call. The
 * replaced calls are `root` and the dead calls among its operands, at any depth. If a rule keeps one of those
 * from a device, that device is ruled out for `fused` too. */
bool suits_ranking(trace *tracer, const node *root, node *fused);

bool have_same_backend(trace *tracer, const node *a, const node *b);

/* Whether the plan that the call would get declares operand_bits. This really asks the backend. */
bool rounds_factors(trace *tracer, const node *call_node);

#endif
