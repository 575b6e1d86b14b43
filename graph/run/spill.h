/* Spilling: when a device's memory is full, the remaining nodes of the model go to the next backend. The
 * session's lock guards every function here. */
#ifndef GRAPH_RUN_SPILL_H
#define GRAPH_RUN_SPILL_H

#include "key.h"
#include "session.h"

/* What one run has spilled. All zeros is nothing. */
typedef struct spills {
    struct spilled_node *nodes;
    device_set devices;
    bool has_dropped_plans;
} spills;

/* Takes the next step to make room for the prober's pending demand, and returns false if none is left:
 *
 * 1. All that the session has compiled is dropped, since plans for other sizes may hold memory.
 * 2. Lookups leave the device. A table of embeddings is often larger than all the layers, and gains least.
 * 3. The nodes leave from the one that failed, or from as late as makes room for the workspace.
 *
 * If a workspace would displace more than half of the weights, only the run of this key avoids the device. */
bool spill(session *owner, prober *asker, run_key *key, spills *done);

/* For a run that has found room. Warns once for each device. */
void keep_spills(session *owner, const spills *done);

/* For a run that has failed all the same, and so has gained nothing by spilling. */
void undo_spills(session *owner, const spills *done);

#endif
