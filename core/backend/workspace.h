/* Workspaces that a context lends to runs. It holds at most one for each run that has been in flight at once.
 */
#ifndef CORE_BACKEND_WORKSPACE_H
#define CORE_BACKEND_WORKSPACE_H

#include "device.h"

typedef struct workspace {
    struct workspace *next;
    device_ref device;
    uint64_t size;
    void *data;
} workspace;

typedef struct workspace_pool {
    pthread_mutex_t lock;
    workspace *idle;
} workspace_pool;

tn_status workspace_borrow(workspace_pool *workspaces, const device_ref *device, uint64_t size,
                           workspace **borrowed);

/* No enqueued work may still use it. */
void workspace_return(workspace_pool *workspaces, workspace *borrowed);

void workspace_free_all(workspace_pool *workspaces);

#endif
