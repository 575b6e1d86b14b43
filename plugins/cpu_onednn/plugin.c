/* The plugin's table. An instance is a oneDNN engine, and the build collects the list of kernels from
 * ops/. */
#include <pthread.h>

#include "engine/isa.h"
#include "engine/primitive.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

static tn_status create(const tn_host *host, void **instance) {
    const char *calls = host->option(host, "calls");
    if (calls && !takes_only_matrix_work(host) && strcasecmp(calls, "all") != 0)
        return tn_fail(host, TN_INVALID_ARGUMENT,
                       "option.calls is '%s'; it must be all or matrix_instructions", calls);

    dnnl_engine_t engine;
    dnnl_status_t status = dnnl_engine_create(&engine, dnnl_cpu, 0);
    if (status != dnnl_success)
        return tn_fail(host, TN_UNAVAILABLE, "oneDNN cannot make a CPU engine: %s", dnnl_status2str(status));
    *instance = engine;
    return TN_OK;
}

static void destroy(const tn_host *host, void *instance) {
    (void)host;
    dnnl_engine_destroy(instance);
}

static const char *isa(const tn_host *host, void *instance) {
    (void)host;
    (void)instance;
    return isa_name();
}

#define ENTRY(name) extern const tn_kernel onednn_##name;
#include "cpu_onednn_kernels.h"
#undef ENTRY

static const tn_kernel *kernels[] = {
#define ENTRY(name) &onednn_##name,
#include "cpu_onednn_kernels.h"
#undef ENTRY
    NULL,
};

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = PLUGIN_VERSION "+dnnl" TEXT(DNNL_VERSION_MAJOR) "." TEXT(DNNL_VERSION_MINOR),
    .kernels = kernels,
    .create = create,
    .destroy = destroy,
    .isa = isa,
    .flags = TN_PLUGIN_SHARES_PLANS,
};

/* Without VNNI, oneDNN's 8-bit products saturate their pairwise sums to 16 bits, so matmul_integer is not
 * offered. */
static void drop_inexact_kernels(void) {
    if (has_vnni())
        return;

    size_t kept = 0;
    for (size_t i = 0; kernels[i]; i++)
        if (kernels[i] != &onednn_matmul_integer)
            kernels[kept++] = kernels[i];
    kernels[kept] = NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, drop_inexact_kernels);
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
