#include <dnnl_debug.h>
#include <pthread.h>
#include <string.h>

#include "engine/primitive.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

static tn_status create(const tn_host *host, void **instance) {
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

/* oneDNN has one ceiling for the whole process, which the host program may rely on, so we leave that to its
 * own variable, ONEDNN_MAX_CPU_ISA. */
static const char *isa(const tn_host *host, void *instance) {
    (void)host;
    (void)instance;
    const char *name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
    const char *prefix = "cpu_isa_";
    if (strncmp(name, prefix, strlen(prefix)) == 0)
        return name + strlen(prefix);
    return name;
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
};

/* Before VNNI, oneDNN's 8-bit products saturate in the middle, so there matmul_integer is not offered. */
static bool has_vnni(void) {
    static const char *const marks[] = {"vnni", "bf16", "fp16", "amx", "avx10"};
    const char *name = isa(NULL, NULL);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(name, marks[i]))
            return true;
    return false;
}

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
