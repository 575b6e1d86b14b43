/* Workspaces that a context lends to runs. It holds at most one for each run that has been in flight at once.
 */
#ifndef CORE_WORKSPACE_H
#define CORE_WORKSPACE_H

#include "device.h"

typedef struct workspace {
    struct workspace *next;
    device_ref on;
    uint64_t size;
    void *data;
} workspace;

tn_status workspace_borrow(tn_context *context, const device_ref *on, uint64_t size, workspace **borrowed);

/* No enqueued work may still use it. */
void workspace_return(tn_context *context, workspace *borrowed);

void workspace_free_all(tn_context *context);

#endif
