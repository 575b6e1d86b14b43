/* The workspace: one block of memory on each device, for all that a run computes on its way. */
#ifndef GRAPH_RUN_WORKSPACE_H
#define GRAPH_RUN_WORKSPACE_H

#include <pthread.h>

#include "graph/schedule/placement.h"

/* Gives each buffer of a device's workspace its offset, reusing those that no later call reads. Returns the
 * bytes in all. */
int64_t lay_out_workspace(const scheduled_call *calls, int32_t device);

/* A block is used only on its own stream, so a run need not wait for an earlier one that has failed. */
typedef struct workspace {
    struct workspace *next;
    tn_tensor *blocks[MAX_DEVICES];
    void *streams[MAX_DEVICES];
} workspace;

/* A session has as many workspaces as it has had runs at one time, whatever their shapes. */
typedef struct workspace_pool {
    pthread_mutex_t lock;
    workspace *idle;
} workspace_pool;

/* Sets `*borrowed`, which must be returned even if this fails. */
void workspace_borrow(workspace_pool *pool, const engine *tenon, const int64_t bytes[MAX_DEVICES],
                      workspace **borrowed);
void workspace_return(workspace_pool *pool, workspace *borrowed);

void workspaces_free(workspace_pool *pool, const engine *tenon);

#endif
