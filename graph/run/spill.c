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

/* The claimed nodes from a position on. */
typedef struct selection {
    int32_t first;
    bool only_lookups;
} selection;

static bool is_selected(const source_record *record, const selection *nodes) {
    return record->partition && record->position >= nodes->first &&
           (record->is_lookup || !nodes->only_lookups);
}

static void add_bytes_at_position(weight *uploaded, int32_t device, void *bytes) {
    const source_record *reader = uploaded->device_readers[device];
    if (!is_spilled(reader, device))
        ((int64_t *)bytes)[reader->position] += weight_bytes(uploaded);
}

static void free_if_selected(weight *uploaded, int32_t device, void *nodes) {
    if (is_selected(uploaded->device_readers[device], nodes))
        weight_leave_device(uploaded, device);
}

static bool has_room_for(const engine *tenon, int32_t device, int64_t bytes) {
    tn_tensor *trial = NULL;
    bool fits = bytes <= 0 || tn_tensor_create(tenon->context, tenon->devices[device].id, TN_U8, 1, &bytes,
                                               &trial) == TN_OK;
    tn_tensor_destroy(trial);
    return fits;
}

/* The last position from which on the weights take the room that the workspace lacks, or -1 if that is more
 * than half of them. */
static int32_t cut_for_workspace(session *owner, const demand *failed, arena *scratch) {
    int32_t position = owner->records.claimed;
    int64_t *bytes = NEW(scratch, int64_t, position);
    visit_uploaded(owner->weights, failed->device, add_bytes_at_position, bytes);

    int64_t total = 0;
    for (int32_t i = 0; i < position; i++)
        total += bytes[i];
    if (!has_room_for(&owner->tenon, failed->device, failed->workspace_bytes - total / 2))
        return -1;

    for (int64_t lacking = failed->workspace_bytes; position-- > 0;) {
        lacking -= bytes[position];
        if (bytes[position] > 0 && has_room_for(&owner->tenon, failed->device, lacking))
            break;
    }
    return position;
}

static void drop_all_compiled(session *owner) {
    for (graph_cache *cache = owner->caches; cache; cache = cache->next)
        cache_clear(cache);
    free_idle_workspaces(&owner->workspaces, &owner->tenon);
    owner->generation++;
}

/* False if all the nodes have left the device already. */
static bool take_off_device(session *owner, prober *asker, selection nodes, spills *done) {
    int32_t full = asker->pending->device;
    const spilled_node *before = done->nodes;
    for (source_record *record = owner->records.first; record; record = record->next) {
        if (!is_selected(record, &nodes) || is_spilled(record, full))
            continue;
        spilled_node added = {done->nodes, record, only_device(full)};
        done->nodes = copy_into(asker->scratch, &added, sizeof added);
        record->full_devices |= added.device;
    }
    if (done->nodes == before)
        return false;

    done->devices |= only_device(full);
    drop_all_compiled(owner);
    for (held_plan *held = asker->held; held; held = held->next)
        if (is_selected(held->origin, &nodes)) {
            release_plan(asker->plans, held->plan);
            held->plan = NULL;
        }

    /* The next device is emptied too, so that it fills again in the order of the layers. */
    for (int32_t each = 0; each < MAX_DEVICES; each++)
        visit_uploaded(owner->weights, each, free_if_selected, &nodes);
    return true;
}

bool spill(session *owner, prober *asker, run_key *key, spills *done) {
    const demand *failed = asker->pending;
    int32_t first =
        failed->origin ? failed->origin->position : cut_for_workspace(owner, failed, asker->scratch);
    if (first < 0) {
        done->devices |= only_device(failed->device);
        return key_avoid_device(key, failed->device);
    }

    if (!done->has_dropped_plans) {
        done->has_dropped_plans = true;
        drop_all_compiled(owner);
        return true;
    }
    return take_off_device(owner, asker, (selection){.only_lookups = true}, done) ||
           take_off_device(owner, asker, (selection){.first = first}, done);
}

void keep_spills(session *owner, const spills *done) {
    for (int32_t device = 0; device < MAX_DEVICES; device++) {
        if (!(done->devices & ~owner->warned_devices & only_device(device)))
            continue;
        char message[MESSAGE_SIZE];
        snprintf(message, sizeof message,
                 "the memory of device %s is full, so what does not fit runs on the next backend",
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
