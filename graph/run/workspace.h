/* A workspace: the memory on each device that holds the intermediate values of one run. */
#ifndef GRAPH_RUN_WORKSPACE_H
#define GRAPH_RUN_WORKSPACE_H

#include <pthread.h>

#include "graph/base/dispatch.h"

/* In bytes. */
typedef struct workspace_size {
    int64_t values;
    int64_t scratch; /* The largest workspace that a kernel has asked for. */
} workspace_size;

/* The memory is used only on the stream beside it, so a run need not wait for the work that an earlier one
 * has left. */
typedef struct workspace_part {
    tn_tensor *values, *scratch;
    void *stream;
    bool owns_stream;
} workspace_part;

/* The device on which the caller has tensors, or the host, and the caller's stream there. */
typedef struct callers_stream {
    tn_device device;
    void *stream;
} callers_stream;

typedef struct workspace {
    struct workspace *next;
    callers_stream caller;
    int64_t number;     /* Changes whenever its memory on a device does, and is never used twice. */
    int64_t filled_for; /* The number of the program whose filled blocks the workspace holds, or 0. */
    workspace_part parts[MAX_DEVICES];
} workspace;

/* For each stream of its callers, a session has as many workspaces as the most runs that it has had at once,
 * whatever their shapes. */
typedef struct workspace_pool {
    pthread_mutex_t lock;
    workspace *idle; /* The most recent first. */
} workspace_pool;

workspace *workspace_borrow(workspace_pool *pool, callers_stream caller);

/* Makes the workspace large enough on the host and on some devices. `pending` is set while a device is asked.
 */
void workspace_reserve(workspace *self, const engine *tenon, device_set devices, const workspace_size *sizes,
                       demand *pending);

/* Accepts NULL. */
void workspace_return(workspace_pool *pool, const engine *tenon, workspace *borrowed);

void free_idle_workspaces(workspace_pool *pool, const engine *tenon);

#endif
