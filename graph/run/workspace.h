/* The workspace: one block of memory on each device, which holds all the intermediate values of a run. */
#ifndef GRAPH_RUN_WORKSPACE_H
#define GRAPH_RUN_WORKSPACE_H

#include <pthread.h>

#include "graph/schedule/buffers.h"

/* Memory planning. Gives an offset to each workspace buffer on a device, so that buffers overlap only if
 * their lifetimes do not. Returns the size of the block. */
int64_t plan_workspace(const scheduled_call *calls, int32_t device);

/* A block is used only on the stream beside it, so a run need not wait for the leftover work of a failed
 * run. */
typedef struct workspace {
    struct workspace *next;
    tn_tensor *blocks[MAX_DEVICES];
    void *streams[MAX_DEVICES];
} workspace;

/* A session has as many workspaces as the most runs that it has had at once, whatever their shapes. */
typedef struct workspace_pool {
    pthread_mutex_t lock;
    workspace *idle;
} workspace_pool;

/* Sets `*borrowed`, which the caller must return even if workspace_borrow fails. */
void workspace_borrow(workspace_pool *pool, const engine *tenon, const int64_t bytes[MAX_DEVICES],
                      workspace **borrowed);
void workspace_return(workspace_pool *pool, workspace *borrowed);

void workspaces_free(workspace_pool *pool, const engine *tenon);

#endif
