#include "workspace.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

static int64_t end_of(const buffer *placed) {
    return (placed->offset + placed->bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

/* In the lowest gap that is wide enough. `in_use` is sorted by offset. */
static void give_offset(buffer **in_use, buffer *added) {
    while (*in_use && (*in_use)->offset < end_of(added)) {
        added->offset = end_of(*in_use);
        in_use = &(*in_use)->next_in_use;
    }
    if (added->offset > 1LL << 60)
        fail(TN_OUT_OF_MEMORY, "the tensors are too large for any memory");
    added->has_offset = true;
    added->next_in_use = *in_use;
    *in_use = added;
}

static void drop_finished(buffer **in_use, const scheduled_call *done) {
    while (*in_use)
        if ((*in_use)->last_use == done)
            *in_use = (*in_use)->next_in_use;
        else
            in_use = &(*in_use)->next_in_use;
}

static void note_uses(placement *const *operands, int32_t count, const scheduled_call *user) {
    for (int32_t i = 0; i < count; i++)
        if (operands[i])
            operands[i]->home->last_use = user;
}

int64_t lay_out_workspace(const scheduled_call *calls, int32_t device) {
    for (const scheduled_call *each = calls; each; each = each->next) {
        note_uses(each->inputs, each->input_count, each);
        note_uses(each->outputs, each->output_count, each);
    }
    buffer *in_use = NULL;
    int64_t bytes = 0;
    for (const scheduled_call *each = calls; each; each = each->next) {
        for (int32_t i = 0; i < each->output_count; i++) {
            buffer *written = each->outputs[i]->home;
            if (written->kind != IN_WORKSPACE || written->device != device || written->has_offset ||
                written->bytes == 0)
                continue;
            give_offset(&in_use, written);
            if (end_of(written) > bytes)
                bytes = end_of(written);
        }
        drop_finished(&in_use, each);
    }
    return bytes;
}

static void make_room(workspace *grown, const engine *tenon, int32_t device, int64_t bytes) {
    tn_device id = tenon->devices[device].id;
    tn_tensor **block = &grown->blocks[device];
    if (*block && (*block)->shape[0] >= bytes)
        return;
    if (!grown->streams[device])
        check(tn_stream_create(tenon->context, id, &grown->streams[device]));
    /* A sequence often grows by one token at a time. Pages that are never touched cost nothing. */
    int64_t roomy = bytes + bytes / 4;
    tn_tensor_destroy(*block);
    check(tn_tensor_create(tenon->context, id, TN_U8, 1, &roomy, block));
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
        make_room(taken, tenon, device, bytes[device]);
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
