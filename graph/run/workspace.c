#include "workspace.h"

#include <stdlib.h>

/* A caller may make a new stream for each run, so only so many of their workspaces are kept. */
enum { MAX_ON_CALLERS_STREAMS = 16 };

workspace *workspace_borrow(workspace_pool *pool, callers_stream caller) {
    pthread_mutex_lock(&pool->lock);
    workspace **link = &pool->idle;
    while (*link &&
           !((*link)->caller.stream == caller.stream && same_device((*link)->caller.device, caller.device)))
        link = &(*link)->next;
    workspace *taken = *link;
    if (taken)
        *link = taken->next;
    pthread_mutex_unlock(&pool->lock);

    if (!taken)
        taken = allocate_or_fail(sizeof *taken);
    taken->caller = caller;
    return taken;
}

/* A sequence often grows by one token at a time, so a quarter is added. Untouched host pages cost nothing. */
static int64_t capacity_for(int64_t bytes) {
    return bytes + bytes / 4;
}

static void grow(workspace *self, const engine *tenon, tn_tensor **memory, int64_t bytes, demand *pending) {
    static _Atomic int64_t last_number;
    if (*memory && (*memory)->shape[0] >= bytes)
        return;
    if (pending->device != HOST)
        self->number = ++last_number;

    pending->workspace_bytes = capacity_for(bytes);
    tn_tensor_destroy(*memory);
    check(tn_tensor_create(tenon->context, tenon->devices[pending->device].id, TN_U8, 1,
                           &pending->workspace_bytes, memory));
}

void workspace_reserve(workspace *self, const engine *tenon, device_set devices, const workspace_size *sizes,
                       demand *pending) {
    for (int32_t device = 0; device < MAX_DEVICES; device++) {
        if (device != HOST && !(devices & only_device(device)))
            continue;
        tn_device id = tenon->devices[device].id;
        workspace_part *part = &self->parts[device];
        *pending = (demand){.device = device};

        if (same_device(id, self->caller.device)) {
            part->stream = self->caller.stream;
        } else if (!part->owns_stream) {
            check(tn_stream_create(tenon->context, id, &part->stream));
            part->owns_stream = true;
        }

        grow(self, tenon, &part->values, sizes[device].values, pending);
        if (sizes[device].scratch > 0)
            grow(self, tenon, &part->scratch, sizes[device].scratch, pending);
    }
    pending->device = HOST;
}

static void free_workspaces(workspace *list, const engine *tenon) {
    while (list) {
        workspace *next = list->next;
        for (int32_t device = 0; device < MAX_DEVICES; device++) {
            const workspace_part *part = &list->parts[device];
            tn_tensor_destroy(part->values);
            tn_tensor_destroy(part->scratch);
            if (part->owns_stream)
                tn_stream_destroy(tenon->context, tenon->devices[device].id, part->stream);
        }
        free(list);
        list = next;
    }
}

/* Unlinks the workspace that is past the limit, if there is one. */
static workspace *take_surplus(workspace_pool *pool) {
    int32_t count = 0;
    for (workspace **link = &pool->idle; *link; link = &(*link)->next) {
        workspace *each = *link;
        if (each->caller.stream && ++count > MAX_ON_CALLERS_STREAMS) {
            *link = each->next;
            each->next = NULL;
            return each;
        }
    }
    return NULL;
}

void workspace_return(workspace_pool *pool, const engine *tenon, workspace *borrowed) {
    if (!borrowed)
        return;
    pthread_mutex_lock(&pool->lock);
    borrowed->next = pool->idle;
    pool->idle = borrowed;
    workspace *surplus = take_surplus(pool);
    pthread_mutex_unlock(&pool->lock);
    free_workspaces(surplus, tenon);
}

void free_idle_workspaces(workspace_pool *pool, const engine *tenon) {
    pthread_mutex_lock(&pool->lock);
    workspace *idle = pool->idle;
    pool->idle = NULL;
    pthread_mutex_unlock(&pool->lock);
    free_workspaces(idle, tenon);
}
