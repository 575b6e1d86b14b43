/* What the graphs of one model share. */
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
    bool waits_after_calls;     /* So that the time of a call on a device is its own. */
    _Atomic int64_t generation; /* Rises whenever all that was compiled is dropped: see spill.h. */
    workspace_pool workspaces;

    /* Held only briefly: for the graphs' cached programs, and around the front end's allocator, whose
     * internal lock a fork would otherwise leave locked. */
    pthread_mutex_t brief_lock;

    /* Held while a graph is compiled or bound to new sizes, and guards the fields below. Running a cached
     * program does not wait for this lock. */
    pthread_mutex_t lock;
    arena memory; /* For the front end, and its sources. */
    records records;
    weight *weights;
    struct graph_cache *caches;
    int64_t program_count;
    device_set warned_devices;
    plan_table plans;
} session;

/* `backends` may be NULL, and must outlive the session. From now on a fork waits for the session's locks, so
 * that the child can use the session. Call session_end whatever this returns, once the graphs are destroyed.
 */
tn_status session_begin(session *self, const char *backends, const tn_context_options *options);
void session_end(session *self);

/* As catch_failure, while holding `lock`. */
tn_status with_session_locked(session *self, void (*work)(void *argument), void *argument);

#endif
