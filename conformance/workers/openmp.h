/* Catches a plugin that counts on getting the OpenMP team that it asks for. A team may be smaller, as under
 * OMP_THREAD_LIMIT or OMP_DYNAMIC, and these functions make the plugin's runtime give teams of one. */
#ifndef CONFORMANCE_WORKERS_OPENMP_H
#define CONFORMANCE_WORKERS_OPENMP_H

/* Both functions are NULL for a plugin without OpenMP. */
typedef struct openmp_runtime {
    int (*get_max_active_levels)(void);
    void (*set_max_active_levels)(int levels);
} openmp_runtime;

/* The plugin must be loaded already. */
openmp_runtime openmp_of_plugin(const char *path);

/* From now on, each team that this thread starts has one member. Returns the setting to restore. */
int openmp_shrink_teams(const openmp_runtime *runtime);
void openmp_restore(const openmp_runtime *runtime, int setting);

#endif
