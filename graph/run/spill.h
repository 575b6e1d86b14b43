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
} spills;

/* Takes nodes off the device that has not met a demand, frees their weights there, and drops all that the
 * session has compiled. If a workspace needs more room than all the weights take, only the run of this key
 * avoids the device. False if nothing is left to try. */
bool spill(session *owner, const demand *failed, run_key *key, spills *done, arena *scratch);

/* For a run that has found room. Warns once for each device. */
void keep_spills(session *owner, const spills *done);

/* For a run that has failed all the same, and so has gained nothing by spilling. */
void undo_spills(session *owner, const spills *done);

#endif
