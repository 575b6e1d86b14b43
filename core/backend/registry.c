#include "registry.h"

void registry_init(registry *all, backend_services services) {
    all->services = services;
    all->count = services.config->backend_count;
    for (uint32_t i = 0; i < all->count; i++)
        backend_init(&all->backends[i], &all->services, &services.config->backends[i]);
}

void registry_destroy(registry *all) {
    while (all->count > 0)
        backend_destroy(&all->backends[--all->count]);
}

backend *registry_find(registry *all, const char *name) {
    int index = config_find(all->services.config, name);
    return index < 0 ? NULL : &all->backends[index];
}

static text backend_names(const registry *all) {
    if (all->count == 0)
        return (text){"none"};
    text names = {""};
    for (uint32_t i = 0; i < all->count; i++)
        text_append_item(&names, backend_name(&all->backends[i]));
    return names;
}

tn_status registry_require(registry *all, const char *name, const char *named_in, backend **found) {
    *found = registry_find(all, name);
    if (!*found)
        return fail(TN_UNAVAILABLE, "unknown backend '%s'%s; the configuration has %s", name, named_in,
                    backend_names(all).chars);

    tn_status status = backend_load(*found);
    if (status != TN_OK)
        return fail(status, "backend %s%s is unavailable: %s", name, named_in, tn_last_error());
    return TN_OK;
}
