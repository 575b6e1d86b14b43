/* The CPUs that a thread may run on. */
#ifndef CORE_BASE_AFFINITY_H
#define CORE_BASE_AFFINITY_H

#include <sched.h>
#include <stdbool.h>

enum { MAX_LINUX_CPUS = 8192 };

typedef struct cpu_mask {
    cpu_set_t sets[MAX_LINUX_CPUS / CPU_SETSIZE];
} cpu_mask;

/* These get and set the calling thread's CPUs. */
static inline bool affinity_get(cpu_mask *mask) {
    return sched_getaffinity(0, sizeof *mask, mask->sets) == 0;
}

static inline void affinity_set(const cpu_mask *mask) {
    sched_setaffinity(0, sizeof *mask, mask->sets);
}

/* The CPUs for worker threads, which are normally the calling thread's. Under OMP_PROC_BIND, an OpenMP
 * runtime such as PyTorch's pins the calling thread to a single place as it loads. The workers then get the
 * CPUs of all the runtime's places. */
bool affinity_for_workers(cpu_mask *mask);

#endif
