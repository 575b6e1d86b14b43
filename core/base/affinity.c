#include "affinity.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RUNTIMES = 8 };

/* The loaded OpenMP runtimes. Each Python wheel may bring a copy, under a name such as
 * libgomp-a34b3233.so.1. */
typedef struct runtime_list {
    int count;
    const char *paths[MAX_RUNTIMES];
} runtime_list;

static int note_runtime(struct dl_phdr_info *library, size_t size, void *argument) {
    (void)size;
    runtime_list *runtimes = argument;
    const char *path = library->dlpi_name;
    if (strstr(path, "libgomp") || strstr(path, "libomp") || strstr(path, "libiomp"))
        runtimes->paths[runtimes->count++] = path;
    return runtimes->count == MAX_RUNTIMES;
}

typedef struct place_queries {
    int (*place_count)(void);
    int (*cpu_count)(int place);
    void (*cpus)(int place, int *numbers);
} place_queries;

static cpu_mask mask_of_place(const place_queries *ask, int place) {
    cpu_mask mask = {0};
    int numbers[MAX_LINUX_CPUS];
    int count = ask->cpu_count(place);
    if (count > MAX_LINUX_CPUS)
        return mask;

    ask->cpus(place, numbers);
    for (int i = 0; i < count; i++)
        CPU_SET_S((size_t)numbers[i], sizeof mask, mask.sets);
    return mask;
}

/* If `mask` equals one of the runtime's places, widens `mask` to all the places. */
static void widen_to_places(void *runtime, cpu_mask *mask) {
    place_queries ask = {(int (*)(void))dlsym(runtime, "omp_get_num_places"),
                         (int (*)(int))dlsym(runtime, "omp_get_place_num_procs"),
                         (void (*)(int, int *))dlsym(runtime, "omp_get_place_proc_ids")};
    if (!ask.place_count || !ask.cpu_count || !ask.cpus)
        return;

    cpu_mask every_place = {0};
    bool is_pinned = false;
    for (int place = 0, count = ask.place_count(); place < count; place++) {
        cpu_mask one = mask_of_place(&ask, place);
        is_pinned |= CPU_EQUAL_S(sizeof one, one.sets, mask->sets);
        CPU_OR_S(sizeof one, every_place.sets, every_place.sets, one.sets);
    }
    if (is_pinned)
        *mask = every_place;
}

/* A question about places may start an OpenMP runtime, so Tenon asks only if a variable turns pinning on. */
static bool openmp_may_pin(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
           getenv("KMP_AFFINITY");
}

bool affinity_for_workers(cpu_mask *mask) {
    if (!affinity_get(mask))
        return false;

    runtime_list runtimes = {0};
    if (openmp_may_pin())
        dl_iterate_phdr(note_runtime, &runtimes);

    for (int i = 0; i < runtimes.count; i++) {
        void *runtime = dlopen(runtimes.paths[i], RTLD_LAZY | RTLD_NOLOAD);
        if (!runtime)
            continue;
        widen_to_places(runtime, mask);
        dlclose(runtime);
    }
    return true;
}
