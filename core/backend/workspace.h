/* The workspaces that runs borrow from a context. On a device, a run returns its workspace while the run's
 * work is still enqueued. So only a later run on the same stream may borrow that workspace, and nobody
 * waits. */
#ifndef CORE_BACKEND_WORKSPACE_H
#define CORE_BACKEND_WORKSPACE_H

#include "device.h"

typedef struct workspace {
    device_ref device;
    void *stream; /* NULL on the CPU. */
    uint64_t size;
    void *data;
    struct idle_workspace *entry; /* NULL if the memory is from the device's stream-ordered allocator. */
} workspace;

typedef struct workspace_pool {
    pthread_mutex_t lock;
    struct idle_workspace *idle; /* The most recently returned workspace is first. */
} workspace_pool;

tn_status workspace_borrow(workspace_pool *workspaces, const device_ref *device, void *stream, uint64_t size,
                           workspace *borrowed);

/* All the work that uses the workspace must have been enqueued. */
void workspace_return(workspace_pool *workspaces, const workspace *borrowed);

/* For a stream that is about to be destroyed, since a new stream may get the same handle. */
void workspace_forget_stream(workspace_pool *workspaces, tn_device device, void *stream);

void workspace_free_all(workspace_pool *workspaces);

#endif
