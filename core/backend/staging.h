/* A copy in host memory of a device's tensor with any strides. A device copies only runs of bytes, so the
 * tensor moves in pieces of equal size, which lie one after another on the host. */
#ifndef CORE_BACKEND_STAGING_H
#define CORE_BACKEND_STAGING_H

#include <tenon/kernel/loop.h>

#include "base/tensor.h"
#include "device.h"

typedef struct staging {
    int64_t strides[TN_MAX_RANK]; /* Of the copy. Those inside a piece are the original's. */
    int64_t first_element;        /* In bytes, from the start of the copy and of each piece. */
    int64_t piece_bytes, bytes;
    tn_loop pieces; /* Where each is on the device. */
} staging;

/* The pieces of a tensor that is only read may have gaps in them. */
void staging_plan(staging *staged, const tn_tensor *tensor, bool is_written);

/* `tensor` is as a kernel gets it, and `direction` is TN_COPY_TO_HOST or TN_COPY_TO_DEVICE. */
tn_status staging_copy(const staging *staged, const device_ref *device, const tn_tensor *tensor, char *copy,
                       uint32_t direction, void *stream);

#endif
