/* How many CPUs the system lets this process use. */
#ifndef CORE_CPU_LIMITS_H
#define CORE_CPU_LIMITS_H

#include <stdint.h>

/* The least of the CPUs that Tenon's threads may run on, and the cgroup's quota. */
int32_t usable_cpus(void);

/* The tightest CPU quota of a process's cgroups and their ancestors, rounded up, or INT32_MAX if there is
 * none. `membership` is a file like /proc/self/cgroup, and `mounts` one like /proc/self/mountinfo. */
int32_t cgroup_cpus(const char *membership, const char *mounts);

#endif
