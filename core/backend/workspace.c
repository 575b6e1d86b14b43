#include "workspace.h"

#include <stdlib.h>

#include "base/tensor.h"

static void discard(workspace *unused) {
    device_free(&unused->device, unused->data);
    free(unused);
}

/* NULL if the device has none. */
static workspace *take_idle(workspace_pool *workspaces, tn_device device) {
    pthread_mutex_lock(&workspaces->lock);
    workspace **link = &workspaces->idle;
    while (*link && !same_device((*link)->device.id, device))
        link = &(*link)->next;
    workspace *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&workspaces->lock);
    return found;
}

static tn_status create(const device_ref *device, uint64_t size, workspace **created) {
    *created = malloc(sizeof **created);
    if (!*created)
        return out_of_memory();
    **created = (workspace){.device = *device, .size = size};
    tn_status status = device_allocate(device, size, &(*created)->data);
    if (status != TN_OK)
        free(*created);
    return status;
}

tn_status workspace_borrow(workspace_pool *workspaces, const device_ref *device, uint64_t size,
                           workspace **borrowed) {
    *borrowed = take_idle(workspaces, device->id);
    if (*borrowed && (*borrowed)->size >= size)
        return TN_OK;
    if (*borrowed)
        discard(*borrowed);
    return create(device, size, borrowed);
}

void workspace_return(workspace_pool *workspaces, workspace *borrowed) {
    pthread_mutex_lock(&workspaces->lock);
    borrowed->next = workspaces->idle;
    workspaces->idle = borrowed;
    pthread_mutex_unlock(&workspaces->lock);
}

void workspace_free_all(workspace_pool *workspaces) {
    while (workspaces->idle) {
        workspace *first = workspaces->idle;
        workspaces->idle = first->next;
        discard(first);
    }
}
