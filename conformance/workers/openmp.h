/* OpenMP may give a smaller team than was asked for, as it does under OMP_THREAD_LIMIT or OMP_DYNAMIC. These
 * make the runtime that a plugin links to do so. */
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
