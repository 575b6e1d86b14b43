/* How many CPUs the system lets this process use. */
#ifndef CORE_CPU_LIMITS_H
#define CORE_CPU_LIMITS_H

#include <stdint.h>

/* The CPUs that Tenon's threads may run on, or the cgroup's quota if that is smaller. */
int32_t usable_cpus(void);

/* The tightest CPU quota of a process's cgroups and their ancestors, rounded up, or INT32_MAX if there is
 * none. The two files have the formats of /proc/self/cgroup and /proc/self/mountinfo. */
int32_t cgroup_cpus(const char *membership, const char *mounts);

#endif
