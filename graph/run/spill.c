#include "spill.h"

#include <stdio.h>

#include "cache.h"

typedef struct spilled_node {
    struct spilled_node *next;
    source_record *record;
    device_set device;
} spilled_node;

/* Calls `visit` for each weight that has a copy on the device, the row-major copies of views included. */
typedef void weight_visitor(weight *uploaded, int32_t device, void *state);

static void visit_uploaded(weight *list, int32_t device, weight_visitor *visit, void *state) {
    for (weight *each = list; each; each = each->next) {
        if (each->device_copies[device])
            visit(each, device, state);
        visit_uploaded(each->copies, device, visit, state);
    }
}

static bool is_spilled(const source_record *record, int32_t device) {
    return record->full_devices & only_device(device);
}

typedef struct positions {
    int32_t first, last;
} positions;

static bool is_within(const source_record *record, positions range) {
    return record->partition && record->position >= range.first && record->position <= range.last;
}

static void add_bytes_at_position(weight *uploaded, int32_t device, void *bytes) {
    const source_record *reader = uploaded->device_readers[device];
    if (!is_spilled(reader, device))
        ((int64_t *)bytes)[reader->position] += weight_bytes(uploaded);
}

static void free_if_within(weight *uploaded, int32_t device, void *untyped) {
    const positions *spilled = untyped;
    if (is_within(uploaded->device_readers[device], *spilled))
        weight_leave_device(uploaded, device);
}

/* The last position from which on the weights take as much room as the workspace needs, or else -1. */
static int32_t cut_for_workspace(session *owner, const demand *failed, arena *scratch) {
    int32_t position = owner->records.claimed;
    int64_t *bytes = NEW(scratch, int64_t, position);
    visit_uploaded(owner->weights, failed->device, add_bytes_at_position, bytes);

    int64_t freed = 0;
    while (position > 0 && freed <= failed->workspace_bytes)
        freed += bytes[--position];
    return freed > failed->workspace_bytes ? position : -1;
}

static void drop_all_compiled(session *owner) {
    for (graph_cache *cache = owner->caches; cache; cache = cache->next)
        cache_clear(cache);
    free_idle_workspaces(&owner->workspaces, &owner->tenon);
    owner->generation++;
}

bool spill(session *owner, const demand *failed, run_key *key, spills *done, arena *scratch) {
    device_set device = only_device(failed->device);
    done->devices |= device;
    int32_t first = failed->origin ? failed->origin->position : cut_for_workspace(owner, failed, scratch);
    if (first < 0)
        return key_avoid_device(key, failed->device);

    /* A table of embeddings is often larger than all the layers after it, so it goes alone. */
    positions spilled = {first, failed->is_table ? first : INT32_MAX};
    const spilled_node *before = done->nodes;
    for (source_record *record = owner->records.first; record; record = record->next) {
        if (!is_within(record, spilled) || is_spilled(record, failed->device))
            continue;
        done->nodes = copy_into(scratch, &(spilled_node){done->nodes, record, device}, sizeof(spilled_node));
        record->full_devices |= device;
    }
    if (done->nodes == before)
        return false;

    drop_all_compiled(owner);

    /* The next device is emptied too, so that it fills again in the order of the layers. */
    for (int32_t each = 0; each < MAX_DEVICES; each++)
        visit_uploaded(owner->weights, each, free_if_within, &spilled);
    return true;
}

void keep_spills(session *owner, const spills *done) {
    for (int32_t device = 0; device < MAX_DEVICES; device++) {
        if (!(done->devices & ~owner->warned_devices & only_device(device)))
            continue;
        char message[MESSAGE_SIZE];
        snprintf(message, sizeof message,
                 "the memory of device %s is full, so the layers that do not fit run on the next backend",
                 owner->tenon.devices[device].name);
        tn_context_log(owner->tenon.context, TN_LOG_WARN, message);
    }
    owner->warned_devices |= done->devices;
}

void undo_spills(session *owner, const spills *done) {
    for (const spilled_node *each = done->nodes; each; each = each->next)
        each->record->full_devices &= ~each->device;
    drop_all_compiled(owner);
}
