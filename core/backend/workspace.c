#include "workspace.h"

#include <stdlib.h>

#include "base/tensor.h"

/* An application may destroy a native stream without telling Tenon, so the idle workspaces of a device are
 * bounded. The CPU needs no limit: it has only as many workspaces as runs have been in flight at once. */
enum { MAX_IDLE_ON_A_DEVICE = 32 };

typedef struct idle_workspace {
    struct idle_workspace *next;
    workspace kept;
} idle_workspace;

/* A device keeps memory for as long as enqueued work uses it. NULL is ignored. */
static void discard(idle_workspace *unused) {
    if (unused)
        device_free(&unused->kept.device, unused->kept.data);
    free(unused);
}

static idle_workspace *unlink_entry(idle_workspace **link) {
    idle_workspace *found = *link;
    if (found)
        *link = found->next;
    return found;
}

/* NULL if the stream has no idle workspace. */
static idle_workspace *take_idle(workspace_pool *workspaces, tn_device device, void *stream) {
    pthread_mutex_lock(&workspaces->lock);
    idle_workspace **link = &workspaces->idle;
    while (*link && !(same_device((*link)->kept.device.id, device) && (*link)->kept.stream == stream))
        link = &(*link)->next;
    idle_workspace *found = unlink_entry(link);
    pthread_mutex_unlock(&workspaces->lock);
    return found;
}

static tn_status create(workspace *created) {
    created->entry = malloc(sizeof *created->entry);
    if (!created->entry)
        return out_of_memory();

    tn_status status = device_allocate(&created->device, created->size, &created->data);
    if (status == TN_OK)
        created->entry->kept = *created;
    else
        free(created->entry);
    return status;
}

tn_status workspace_borrow(workspace_pool *workspaces, const device_ref *device, void *stream, uint64_t size,
                           workspace *borrowed) {
    *borrowed = (workspace){.device = *device, .stream = device->provider ? stream : NULL, .size = size};
    if (device_allocates_on_streams(device))
        return device_allocate_on_stream(device, stream, size, &borrowed->data);

    idle_workspace *idle = take_idle(workspaces, device->id, borrowed->stream);
    if (idle && idle->kept.size >= size) {
        *borrowed = idle->kept;
        return TN_OK;
    }

    discard(idle); /* It is too small. */
    return create(borrowed);
}

/* Unlinks the device's oldest idle workspace if there are too many. Otherwise NULL. */
static idle_workspace *take_surplus(workspace_pool *workspaces, tn_device device) {
    int count = 0;
    for (idle_workspace **link = &workspaces->idle; *link; link = &(*link)->next) {
        count += same_device((*link)->kept.device.id, device);
        if (count > MAX_IDLE_ON_A_DEVICE)
            return unlink_entry(link);
    }
    return NULL;
}

void workspace_return(workspace_pool *workspaces, const workspace *borrowed) {
    if (!borrowed->entry) {
        device_free_on_stream(&borrowed->device, borrowed->stream, borrowed->data);
        return;
    }

    pthread_mutex_lock(&workspaces->lock);
    borrowed->entry->next = workspaces->idle;
    workspaces->idle = borrowed->entry;
    idle_workspace *surplus =
        borrowed->device.provider ? take_surplus(workspaces, borrowed->device.id) : NULL;
    pthread_mutex_unlock(&workspaces->lock);

    discard(surplus);
}

void workspace_forget_stream(workspace_pool *workspaces, tn_device device, void *stream) {
    for (idle_workspace *idle; (idle = take_idle(workspaces, device, stream));)
        discard(idle);
}

void workspace_free_all(workspace_pool *workspaces) {
    while (workspaces->idle)
        discard(unlink_entry(&workspaces->idle));
}
