#include "workspace.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

/* Beyond any memory, and low enough that sums of offsets and sizes cannot overflow. */
#define MAX_OFFSET (1LL << 60)

static int64_t end_of(const buffer *storage) {
    return (storage->offset + storage->bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* Puts a buffer in the lowest gap that is wide enough. The list of live buffers is sorted by offset. */
static void allocate_first_fit(buffer **live, buffer *added) {
    while (*live && (*live)->offset < end_of(added)) {
        added->offset = end_of(*live);
        live = &(*live)->next_live;
    }
    if (added->offset > MAX_OFFSET)
        fail(TN_OUT_OF_MEMORY, "the tensors are too large for any memory");

    added->has_offset = true;
    added->next_live = *live;
    *live = added;
}

static void free_dead(buffer **live, const scheduled_call *done) {
    while (*live)
        if ((*live)->last_use == done)
            *live = (*live)->next_live;
        else
            live = &(*live)->next_live;
}

static void extend_lifetimes(buffer_view *const *operands, int32_t count, const scheduled_call *user) {
    for (int32_t i = 0; i < count; i++)
        if (operands[i])
            operands[i]->storage->last_use = user;
}

int64_t plan_workspace(const scheduled_call *calls, int32_t device) {
    /* Liveness: find the last use of each buffer. */
    for (const scheduled_call *each = calls; each; each = each->next) {
        extend_lifetimes(each->inputs, each->input_count, each);
        extend_lifetimes(each->outputs, each->output_count, each);
    }

    /* Allocate a buffer at its first write, and free it after its last use. */
    buffer *live = NULL;
    int64_t bytes = 0;
    for (const scheduled_call *each = calls; each; each = each->next) {
        for (int32_t i = 0; i < each->output_count; i++) {
            buffer *written = each->outputs[i]->storage;
            if (written->kind != IN_WORKSPACE || written->device != device || written->has_offset ||
                written->bytes == 0)
                continue;
            allocate_first_fit(&live, written);
            if (end_of(written) > bytes)
                bytes = end_of(written);
        }
        free_dead(&live, each);
    }
    return bytes;
}

static void reserve(workspace *self, const engine *tenon, int32_t device, int64_t bytes) {
    tn_device id = tenon->devices[device].id;
    tn_tensor **block = &self->blocks[device];
    if (*block && (*block)->shape[0] >= bytes)
        return;
    if (!self->streams[device])
        check(tn_stream_create(tenon->context, id, &self->streams[device]));

    /* A sequence often grows by one token at a time, so add a quarter. Untouched host pages cost nothing. */
    int64_t capacity = bytes + bytes / 4;
    tn_tensor_destroy(*block);
    check(tn_tensor_create(tenon->context, id, TN_U8, 1, &capacity, block));
}

void workspace_borrow(workspace_pool *pool, const engine *tenon, const int64_t bytes[MAX_DEVICES],
                      workspace **borrowed) {
    pthread_mutex_lock(&pool->lock);
    workspace *taken = pool->idle;
    if (taken)
        pool->idle = taken->next;
    pthread_mutex_unlock(&pool->lock);

    if (!taken)
        taken = allocate_or_fail(sizeof *taken);
    *borrowed = taken;

    for (int32_t device = 0; device < tenon->device_count; device++)
        reserve(taken, tenon, device, bytes[device]);
}

void workspace_return(workspace_pool *pool, workspace *borrowed) {
    pthread_mutex_lock(&pool->lock);
    borrowed->next = pool->idle;
    pool->idle = borrowed;
    pthread_mutex_unlock(&pool->lock);
}

void workspaces_free(workspace_pool *pool, const engine *tenon) {
    while (pool->idle) {
        workspace *next = pool->idle->next;
        for (int32_t device = 0; device < tenon->device_count; device++) {
            tn_tensor_destroy(pool->idle->blocks[device]);
            tn_stream_destroy(tenon->context, tenon->devices[device].id, pool->idle->streams[device]);
        }
        free(pool->idle);
        pool->idle = next;
    }
}
