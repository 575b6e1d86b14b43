#include "openmp.h"

#include <dlfcn.h>

openmp_runtime openmp_of_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!plugin)
        return (openmp_runtime){0};

    openmp_runtime runtime = {
        .get_max_active_levels = (int (*)(void))dlsym(plugin, "omp_get_max_active_levels"),
        .set_max_active_levels = (void (*)(int))dlsym(plugin, "omp_set_max_active_levels"),
    };
    return runtime.get_max_active_levels && runtime.set_max_active_levels ? runtime : (openmp_runtime){0};
}

int openmp_shrink_teams(const openmp_runtime *runtime) {
    int setting = runtime->get_max_active_levels();
    runtime->set_max_active_levels(0);
    return setting;
}

void openmp_restore(const openmp_runtime *runtime, int setting) {
    runtime->set_max_active_levels(setting);
}
