#include "cpu_limits.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "affinity.h"

static int32_t min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

/* Reads up to two numbers from a cgroup's file. A missing number, or the word "max", gives 0. */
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

static bool lists_cpu(const char *controllers) {
    for (const char *word = controllers; word; word = strchr(word, ',')) {
        word += *word == ',';
        if (strncmp(word, "cpu", 3) == 0 && strchr(",\n", word[3]))
            return true;
    }
    return false;
}

/* A mounted hierarchy that may hold CPU quotas. `folder` is the mount point, and `root` is the group that
 * appears there. In a container, `root` is often the container's group. */
typedef struct cgroup_mount {
    const char *root, *folder;
    bool is_version_1;
} cgroup_mount;

/* mountinfo writes a space, a tab, a line end and a backslash as \ooo. */
static char *unescaped(char *path) {
    for (char *mark = strchr(path, '\\'); mark && strlen(mark) >= 4; mark = strchr(mark + 1, '\\')) {
        *mark = (char)strtol((char[]){mark[1], mark[2], mark[3], '\0'}, NULL, 8);
        memmove(mark + 1, mark + 4, strlen(mark + 4) + 1);
    }
    return path;
}

/* A line is ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG]... - TYPE SOURCE CONTROLLERS. */
static bool read_mount(char *line, cgroup_mount *found) {
    char *type = strstr(line, " - cgroup");
    if (!type)
        return false;

    found->is_version_1 = type[strlen(" - cgroup")] == ' ';
    if (found->is_version_1 && !lists_cpu(strrchr(type, ' ') + 1))
        return false;

    /* Past ID, PARENT and DEVICE. */
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *folder = strsep(&line, " ");
    if (!folder)
        return false;

    found->root = unescaped(root);
    found->folder = unescaped(folder);
    return true;
}

/* The part of a group's path that lies below the mount's root, or NULL if the group is elsewhere. */
static const char *below_root(const cgroup_mount *mount, const char *group) {
    size_t length = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
    bool is_below = strncmp(group, mount->root, length) == 0 && (group[length] == '/' || !group[length]);
    return is_below ? group + length : NULL;
}

/* The smallest quota on the way from a group up to the mount point. */
static int32_t tightest_quota(const cgroup_mount *mount, const char *group) {
    const char *below = below_root(mount, group);
    if (!below)
        return INT32_MAX;

    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s/", mount->folder, below);
    int32_t cpus = INT32_MAX;
    for (char *slash; (slash = strrchr(folder, '/')) && slash >= folder + strlen(mount->folder);) {
        *slash = '\0';
        cpus = min(cpus, mount->is_version_1 ? version_1_quota(folder) : version_2_quota(folder));
    }
    return cpus;
}

/* A line of the membership is ID:CONTROLLERS:GROUP. Version 2 names no controller. */
static int32_t quota_in_mount(const cgroup_mount *mount, const char *membership) {
    int32_t cpus = INT32_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return cpus;

    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group)
            continue;
        bool is_this_hierarchy = mount->is_version_1 ? lists_cpu(controllers) : !*controllers;
        if (is_this_hierarchy)
            cpus = tightest_quota(mount, group);
    }
    fclose(file);
    return cpus;
}

int32_t cgroup_cpus(const char *membership, const char *mounts) {
    int32_t cpus = INT32_MAX;
    FILE *file = fopen(mounts, "re");
    if (!file)
        return cpus;

    char *line = NULL;
    cgroup_mount mount;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        if (read_mount(line, &mount))
            cpus = min(cpus, quota_in_mount(&mount, membership));

    free(line);
    fclose(file);
    return cpus;
}

int32_t usable_cpus(void) {
    cpu_mask mask;
    if (!affinity_for_workers(&mask))
        return 1;
    return min(CPU_COUNT_S(sizeof mask, mask.sets), cgroup_cpus("/proc/self/cgroup", "/proc/self/mountinfo"));
}
