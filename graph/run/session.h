/* What the partitions of one model share. */
#ifndef GRAPH_RUN_SESSION_H
#define GRAPH_RUN_SESSION_H

#include "graph/ir/records.h"
#include "graph/ir/weights.h"
#include "workspace.h"

typedef struct session {
    struct session *next_alive;
    engine tenon;
    workspace_pool workspaces;

    /* For the partitions' lists of programs, and for the lock of the front end's allocator, which a fork
     * would otherwise leave locked. */
    pthread_mutex_t brief_lock;

    /* It is held while a program is made, and guards the rest. A run of one that exists never waits for it.
     */
    pthread_mutex_t lock;
    arena memory; /* With the partitions and their graphs. */
    records records;
    weight *weights;
} session;

/* Its engine is still to be started. A fork waits for its locks, so that the child can use it. */
void session_begin(session *begun);
void session_end(session *ended);

/* As `guarded`, while holding the lock. */
tn_status with_session_locked(session *locked, void (*work)(void *argument), void *argument);

#endif
