/* Staging a device's tensor, with any strides, in host memory. A device copies only contiguous runs of bytes,
 * so the tensor moves in pieces of equal size, which lie one after another on the host. */
#ifndef CORE_BACKEND_STAGING_H
#define CORE_BACKEND_STAGING_H

#include <tenon/kernel/loop.h>

#include "base/tensor.h"
#include "device.h"

typedef struct staging {
    int64_t strides[TN_MAX_RANK]; /* Of the host's copy. The axes inside a piece keep the device's strides. */
    int64_t first_element;        /* In bytes, from the start of the copy and of each piece. */
    int64_t piece_bytes, bytes;
    tn_loop pieces; /* The offset of each piece on the device. */
} staging;

/* A piece of a tensor that is only read may include gaps between elements. A piece that is written never
 * does. */
void staging_plan(staging *staged, const tn_tensor *tensor, bool is_written);

/* `tensor` is as a kernel gets it, and `direction` is TN_COPY_TO_HOST or TN_COPY_TO_DEVICE. */
tn_status staging_copy(const staging *staged, const device_ref *device, const tn_tensor *tensor, char *copy,
                       uint32_t direction, void *stream);

/* Copies between two tensors of one layout on one device, as a kernel gets them. Unless `keeps_gaps`, bytes
 * between the target's elements may change too. */
tn_status staging_copy_on_device(const device_ref *device, const tn_tensor *from, const tn_tensor *to,
                                 bool keeps_gaps, void *stream);

#endif
