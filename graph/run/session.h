/* What the partitions of one model share. */
#ifndef GRAPH_RUN_SESSION_H
#define GRAPH_RUN_SESSION_H

#include "graph/ir/records.h"
#include "graph/ir/weights.h"
#include "graph/passes/pass_set.h"
#include "workspace.h"

typedef struct session {
    struct session *next_alive;
    engine tenon;
    pass_set disabled_passes;
    workspace_pool workspaces;

    /* Held only briefly: for the partitions' program caches, and around the front end's allocator, whose
     * internal lock a fork would otherwise leave locked. */
    pthread_mutex_t brief_lock;

    /* Held while a program is compiled, and guards the fields below. Running a cached program does not wait
     * for this lock. */
    pthread_mutex_t lock;
    arena memory; /* Holds the partitions and their source graphs. */
    records records;
    weight *weights;
} session;

/* The caller then starts the engine. From now on a fork waits for the session's locks, so that the child can
 * use the session. */
void session_begin(session *self);
void session_end(session *self);

/* As `guarded`, while holding `lock`. */
tn_status with_session_locked(session *self, void (*work)(void *argument), void *argument);

#endif
