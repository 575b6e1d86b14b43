#include "usage.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

const char *resource_unit(resource kind) {
    static const char *const units[RESOURCE_COUNT] = {"bytes of heap", "bytes of address space",
                                                      "bytes of device memory", "file descriptors"};
    return units[kind];
}

static bool can_allocate(const backend_ref *subject, int64_t bytes) {
    tn_tensor *probe;
    if (tn_tensor_create(subject->context, subject->device, TN_U8, 1, &bytes, &probe) != TN_OK)
        return false;
    tn_tensor_destroy(probe);
    return true;
}

/* The device memory in use, up to a constant. If a device cannot tell, the largest block that it can still
 * allocate shrinks as it leaks. That search is made only on a small device. */
static int64_t device_bytes(const backend_ref *subject) {
    enum { SMALL_DEVICE = 1 << 30 };
    static bool is_large;
    uint64_t used;
    if (subject->device.type == TN_DEVICE_CPU)
        return 0;
    if (tn_device_memory_used(subject->context, subject->device, &used) == TN_OK)
        return (int64_t)used;

    is_large = is_large || can_allocate(subject, SMALL_DEVICE);
    int64_t fits = 0;
    for (int64_t step = SMALL_DEVICE / 2; !is_large && step >= 64; step /= 2)
        if (can_allocate(subject, fits + step))
            fits += step;
    return -fits;
}

usage measure_usage(const backend_ref *subject) {
    usage now = {0};
    now.amounts[DEVICE_MEMORY] = device_bytes(subject);

    struct mallinfo2 heap = mallinfo2();
    now.amounts[HEAP] = (int64_t)(heap.uordblks + heap.hblkhd);

    char text[64] = "";
    int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    now.amounts[DESCRIPTORS] = file; /* A new descriptor gets the lowest free number. */
    if (read(file, text, sizeof text - 1) > 0)
        now.amounts[ADDRESS_SPACE] = strtoll(text, NULL, 10) * sysconf(_SC_PAGESIZE);
    close(file);
    return now;
}
