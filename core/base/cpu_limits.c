#include "cpu_limits.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int32_t lesser(int32_t a, int32_t b) {
    return a < b ? a : b;
}

/* Reads up to two numbers from a file of a cgroup. Any that it does not hold is 0, as is "max". */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_MAX + NAME_MAX], line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        line[fread(line, 1, sizeof line - 1, file)] = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int32_t cpus_for(long long quota, long long period) {
    if (quota <= 0 || period <= 0 || quota / period >= INT32_MAX)
        return INT32_MAX;
    return (int32_t)((quota - 1) / period + 1);
}

static int32_t version_1_quota(const char *folder) {
    long long quota[2], period[2];
    read_numbers(folder, "cpu.cfs_quota_us", quota);
    read_numbers(folder, "cpu.cfs_period_us", period);
    return cpus_for(quota[0], period[0]);
}

static int32_t version_2_quota(const char *folder) {
    long long quota_and_period[2];
    read_numbers(folder, "cpu.max", quota_and_period);
    return cpus_for(quota_and_period[0], quota_and_period[1]);
}

/* Walks from a group up to its mount. A container often has its own group mounted as the root, under a path
 * that is the host's, so folders on the way may be missing. */
static int32_t tightest_quota(const char *mount, char *group, int32_t (*quota_of)(const char *folder)) {
    int32_t cpus = quota_of(mount);
    for (char *slash; (slash = strrchr(group, '/')); *slash = '\0') {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%s%s", mount, group);
        cpus = lesser(cpus, quota_of(folder));
    }
    return cpus;
}

static bool lists_cpu(char *controllers) {
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

/* A line is ID:CONTROLLERS:GROUP. Version 2 names no controller. */
static int32_t quota_of_line(char *line, const char *mounts) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (!group)
        return INT32_MAX;
    if (!*controllers)
        return tightest_quota(mounts, group, version_2_quota);
    if (!lists_cpu(controllers))
        return INT32_MAX;
    char mount[PATH_MAX];
    snprintf(mount, sizeof mount, "%s/cpu", mounts);
    return tightest_quota(mount, group, version_1_quota);
}

int32_t cgroup_cpus(const char *membership, const char *mounts) {
    int32_t cpus = INT32_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return cpus;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        cpus = lesser(cpus, quota_of_line(line, mounts));
    fclose(file);
    return cpus;
}

int32_t usable_cpus(void) {
    enum { MOST_LINUX_CPUS = 8192 };
    cpu_set_t mask[MOST_LINUX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return 1;
    return lesser(CPU_COUNT_S(sizeof mask, mask), cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
