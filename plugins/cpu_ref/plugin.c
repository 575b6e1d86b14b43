/* The plugin's table. The build collects the list of kernels from ops/. */
#include "engine/ref.h"

#define ENTRY(name) extern const tn_kernel ref_##name;
#include "cpu_ref_kernels.h"
#undef ENTRY

static const tn_kernel *const kernels[] = {
#define ENTRY(name) &ref_##name,
#include "cpu_ref_kernels.h"
#undef ENTRY
    NULL,
};

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = PLUGIN_VERSION,
    .kernels = kernels,
    .flags = TN_PLUGIN_REFERENCE | TN_PLUGIN_SHARES_PLANS,
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
