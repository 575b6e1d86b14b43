/* The CPUs that a thread may run on. */
#ifndef CORE_BASE_AFFINITY_H
#define CORE_BASE_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

enum { MAX_LINUX_CPUS = 8192 };

typedef struct cpu_mask {
    cpu_set_t sets[MAX_LINUX_CPUS / CPU_SETSIZE];
} cpu_mask;

/* Of the calling thread. */
static inline bool affinity_get(cpu_mask *mask) {
    return sched_getaffinity(0, sizeof *mask, mask->sets) == 0;
}

static inline void affinity_set(const cpu_mask *mask) {
    sched_setaffinity(0, sizeof *mask, mask->sets);
}

/* The calling thread's CPUs. Under OMP_PROC_BIND, an OpenMP runtime pins that thread to one of its places as
 * it loads, as PyTorch's does. The result is then the CPUs of all its places. */
bool affinity_for_workers(cpu_mask *mask);

#endif
