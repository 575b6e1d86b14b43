/* Spilling: when a device's memory is full, the remaining nodes of the model go to the next backend. The
 * session's lock guards every function here. */
#ifndef GRAPH_RUN_SPILL_H
#define GRAPH_RUN_SPILL_H

#include "session.h"

/* What one run has spilled. All zeros is nothing. */
typedef struct spills {
    struct spilled_node *nodes;
    device_set devices;
} spills;

/* Takes nodes off the device that has not met a demand, frees their weights there, and drops all that the
 * session has compiled. False if there is no node left to take off. */
bool spill(session *owner, const demand *failed, spills *done, arena *scratch);

/* For a run that has found room. Warns once for each device. */
void keep_spills(session *owner, const spills *done);

/* For a run that has failed all the same, so that one huge input does not cost the session its device. */
void undo_spills(session *owner, const spills *done);

#endif
