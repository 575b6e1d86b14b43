#include "engine.h"

#include <stdlib.h>
#include <string.h>

#include <tenon/plugin.h>

/* The text of a shipped ini file, which graph.mk names. */
__asm__(".pushsection .rodata\ninternal_ini: .incbin \"" INTERNAL_INI "\"\n.byte 0\n.popsection");
extern const char internal_ini[] __attribute__((visibility("hidden")));

/* The places of an operator and dtype that have been reached so far. */
typedef struct ranking {
    struct ranking *next;
    const char *op;
    tn_dtype dtype;
    ranked *first;
    uint32_t count;
    bool is_complete;
} ranking;

static void ignore_log(void *user, int32_t level, const char *message) {
    (void)user, (void)level, (void)message;
}

static int32_t find_or_add_device(engine *self, tn_device id, const char *type_name) {
    for (int32_t device = 0; device < self->device_count; device++)
        if (same_device(self->devices[device].id, id))
            return device;

    if (self->device_count == MAX_DEVICES)
        invalid("a session can use at most %d devices besides the host", MAX_DEVICES - 1);
    const char *name = id.index ? format_into(&self->memory, "%s:%d", type_name, id.index) : type_name;

    /* A device that is absent has no flags. Its first use reports that. */
    uint32_t flags = 0;
    tn_device_flags(self->context, id, &flags);
    self->devices[self->device_count] = (engine_device){id, name, flags & TN_DEVICE_HANDLES};
    return self->device_count++;
}

int32_t device_index(engine *self, tn_device id) {
    for (const ranked *place = first_ranked(self, "copy", TN_F32); id.type != TN_DEVICE_CPU;
         place = next_ranked(self, place)) {
        if (!place || !self->uses_devices)
            invalid("a tensor is on a device of type %d, and the list of backends has none there", id.type);

        const tn_backend_info *info;
        check(tn_backend_load(self->context, place->backend, &info));
        if (info->device.type == id.type)
            return find_or_add_device(self, id, info->device_name);
    }
    return HOST;
}

static bool has_list(const engine *self) {
    const char *variable = secure_getenv("TENON_BACKEND");
    return self->options.backends || (variable && *variable);
}

/* A list's ranking has every listed backend, whatever its kernels, so any operator serves to walk the list.
 */
static bool lists_a_device(const engine *self) {
    tn_ranked entry;
    for (uint32_t place = 0; has_list(self); place++) {
        const tn_backend_info *info;
        check(tn_ranking_at(self->context, "copy", TN_F32, &self->options, place, &entry));
        if (!entry.backend)
            break;
        check(tn_backend_load(self->context, entry.backend->name, &info));
        if (info->device.type != TN_DEVICE_CPU)
            return true;
    }
    return false;
}

void engine_start(engine *self, const char *backends, const tn_context_options *user_options) {
    self->options = (tn_options){.size = sizeof(tn_options), .backends = backends};
    tn_context_options internal_options = {
        .size = sizeof internal_options, .threads = 1, .config_text = internal_ini, .log = ignore_log};
    check(tn_context_create(user_options, &self->context));
    check(tn_context_create(&internal_options, &self->internal_context));

    find_or_add_device(self, (tn_device){.type = TN_DEVICE_CPU}, "cpu");
    self->uses_devices = lists_a_device(self);
}

void engine_stop(engine *self) {
    tn_context_destroy(self->internal_context);
    tn_context_destroy(self->context);
    arena_free(&self->memory);
}

/* NULL if the backend takes no part. One that is on a device is then not even loaded. */
static const tn_backend_info *load_if_it_takes_part(const engine *self, const tn_backend_config *backend) {
    bool may_be_on_host = strcmp(backend->device, "cpu") == 0 || strcmp(backend->device, "auto") == 0;
    if (!self->uses_devices && !may_be_on_host)
        return NULL;

    const tn_backend_info *info;
    tn_status status = tn_backend_load(self->context, backend->name, &info);
    if (status == TN_OUT_OF_MEMORY)
        check(status);
    return status == TN_OK && (self->uses_devices || info->device.type == TN_DEVICE_CPU) ? info : NULL;
}

/* Fills `link` with the next place, if there is one. */
static const ranked *reach(engine *self, ranking *places, ranked **link) {
    if (*link || places->is_complete)
        return *link;

    tn_ranked entry;
    check(tn_ranking_at(self->context, places->op, places->dtype, &self->options, places->count, &entry));
    places->is_complete = !entry.backend;
    if (!entry.backend)
        return NULL;

    ranked place = {.backend = entry.backend->name,
                    .preference = entry.preference,
                    .standing = entry.standing,
                    .ranking = places};
    const tn_backend_info *info = load_if_it_takes_part(self, entry.backend);
    if (info) {
        tn_device id = {info->device.type, entry.device_index > 0 ? entry.device_index : 0};
        place.device = find_or_add_device(self, id, info->device_name);
        place.has_kernel = tn_backend_claims(self->context, place.backend, places->op, places->dtype);
    }

    *link = copy_into(&self->memory, &place, sizeof place);
    places->count++;
    return *link;
}

bool outranks(const ranked *place, const ranked *other) {
    if (place->backend == other->backend && place->device == other->device)
        return false;
    if (place->preference > 0 || other->preference > 0)
        return place->preference >= other->preference;
    return place->standing < other->standing;
}

const ranked *first_ranked(engine *self, const char *op, tn_dtype dtype) {
    ranking *places = self->rankings;
    while (places && (places->dtype != dtype || strcmp(places->op, op) != 0))
        places = places->next;

    if (!places) {
        ranking added = {.next = self->rankings, .op = format_into(&self->memory, "%s", op), .dtype = dtype};
        places = self->rankings = copy_into(&self->memory, &added, sizeof added);
    }
    return reach(self, places, &places->first);
}

const ranked *next_ranked(engine *self, const ranked *place) {
    return reach(self, place->ranking, &((ranked *)place)->next);
}

const ranked *first_with_kernel(engine *self, const char *op, tn_dtype dtype, device_set devices) {
    const ranked *place = first_ranked(self, op, dtype);
    while (place && !(place->has_kernel && devices & only_device(place->device)))
        place = next_ranked(self, place);
    return place;
}

bool has_kernel(engine *self, const char *op, tn_dtype dtype) {
    return first_with_kernel(self, op, dtype, ALL_DEVICES) != NULL;
}

bool host_has_f32_too(engine *self, const char *op, tn_dtype dtype) {
    const ranked *first = first_with_kernel(self, op, dtype, ALL_DEVICES);
    return first && first->device == HOST && tn_backend_claims(self->context, first->backend, op, TN_F32);
}

bool same_backend_has(engine *self, const char *op, const char *other_op, tn_dtype dtype) {
    const ranked *first = first_with_kernel(self, op, dtype, ALL_DEVICES);
    return first && tn_backend_claims(self->context, first->backend, other_op, dtype);
}
