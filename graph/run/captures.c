#include "captures.h"

#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>

/* For each program. A caller that cycles through more sets of buffers than this gets no replay. */
enum { MAX_CAPTURE_SETS = 8 };

/* A handle that was freed may come back for other memory, so only an address identifies a caller's buffer. */
static uintptr_t address_of(const engine *tenon, const tn_tensor *tensor) {
    uint32_t flags = 0;
    if (is_on_host(tensor))
        return 0;
    check(tn_device_flags(tenon->context, tensor->device, &flags));
    return flags & TN_DEVICE_HANDLES ? 0 : (uintptr_t)tensor->data + tensor->byte_offset;
}

static bool is_for_memory(const capture_set *set, int64_t workspace_number, const uintptr_t *addresses) {
    return set->workspace_number == workspace_number &&
           memcmp(set->addresses, addresses, (size_t)set->address_count * sizeof *addresses) == 0;
}

static capture_set *take_from(capture_set **link, int64_t workspace_number, const uintptr_t *addresses) {
    while (*link && !is_for_memory(*link, workspace_number, addresses))
        link = &(*link)->next;
    capture_set *found = *link;
    if (found)
        *link = found->next;
    return found;
}

capture_set *capture_set_borrow(session *owner, capture_set **list, const run_memory *memory,
                                arena *scratch) {
    int32_t inputs = memory->source->input_count, count = inputs + memory->source->output_count;
    uintptr_t *addresses = NEW(scratch, uintptr_t, count);
    for (int32_t i = 0; i < count; i++)
        addresses[i] =
            address_of(&owner->tenon, i < inputs ? &memory->inputs[i] : &memory->outputs[i - inputs]);

    pthread_mutex_lock(&owner->brief_lock);
    capture_set *found = take_from(list, memory->borrowed->number, addresses);
    pthread_mutex_unlock(&owner->brief_lock);
    if (found)
        return found;

    capture_set *made = allocate_or_fail(sizeof *made + (size_t)count * sizeof *addresses);
    made->workspace_number = memory->borrowed->number;
    made->address_count = count;
    memcpy(made->addresses, addresses, (size_t)count * sizeof *addresses);
    return made;
}

void capture_set_return(session *owner, capture_set **list, capture_set *borrowed) {
    pthread_mutex_lock(&owner->brief_lock);
    borrowed->next = *list;
    *list = borrowed;
    for (int kept = 0; *list && kept < MAX_CAPTURE_SETS; kept++)
        list = &(*list)->next;
    capture_set *surplus = *list;
    *list = NULL;
    pthread_mutex_unlock(&owner->brief_lock);

    free_capture_sets(surplus);
}

void free_capture_sets(capture_set *list) {
    while (list) {
        capture_set *next = list->next;
        for (int32_t i = 0; i < list->stretch_count; i++)
            tn_capture_destroy(list->stretches[i].capture);
        free(list->stretches);
        free(list);
        list = next;
    }
}
