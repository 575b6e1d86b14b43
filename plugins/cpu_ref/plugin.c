#include <cblas.h>
#include <pthread.h>

#include "ref.h"

/* Stops the workers that OpenBLAS starts at load. Only its threaded builds have the function. */
extern int blas_thread_shutdown_(void) __attribute__((weak));

/* Our OpenBLAS is a private copy, so this changes nothing for the host program. On one thread it gives the
 * same bits whatever the budget, is safe across a fork, and leaves the threads to the host. */
static void use_one_blas_thread(void) {
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_)
        blas_thread_shutdown_();
}

static tn_status create(const tn_host *host, void **instance) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)host;
    (void)instance;
    pthread_once(&once, use_one_blas_thread);
    return TN_OK;
}

static const tn_kernel *const kernels[] = {
#define KERNEL(name) &ref_##name,
#include "list.h"
#undef KERNEL
    NULL,
};

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = PLUGIN_VERSION,
    .kernels = kernels,
    .create = create,
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
