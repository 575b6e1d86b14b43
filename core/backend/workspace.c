#include "workspace.h"

#include <stdlib.h>

#include "base/tensor.h"
#include "call/context.h"

static void discard(workspace *unused) {
    device_free(&unused->on, unused->data);
    free(unused);
}

tn_status workspace_borrow(tn_context *context, const device_ref *on, uint64_t size, workspace **borrowed) {
    pthread_mutex_lock(&context->lock);
    workspace **link = &context->free_workspaces;
    while (*link && !same_device((*link)->on.device, on->device))
        link = &(*link)->next;
    workspace *found = *link;
    if (found)
        *link = found->next;
    pthread_mutex_unlock(&context->lock);

    if (!found || found->size < size) {
        if (found)
            discard(found);
        found = malloc(sizeof *found);
        if (!found)
            return out_of_memory();
        *found = (workspace){.on = *on, .size = size};
        tn_status status = device_allocate(on, size, &found->data);
        if (status != TN_OK) {
            free(found);
            return status;
        }
    }
    *borrowed = found;
    return TN_OK;
}

void workspace_return(tn_context *context, workspace *borrowed) {
    pthread_mutex_lock(&context->lock);
    borrowed->next = context->free_workspaces;
    context->free_workspaces = borrowed;
    pthread_mutex_unlock(&context->lock);
}

void workspace_free_all(tn_context *context) {
    while (context->free_workspaces) {
        workspace *first = context->free_workspaces;
        context->free_workspaces = first->next;
        discard(first);
    }
}
