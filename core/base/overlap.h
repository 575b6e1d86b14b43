/* Whether two tensors in one block of memory share any byte. */
#ifndef CORE_BASE_OVERLAP_H
#define CORE_BASE_OVERLAP_H

#include "tensor.h"

/* Both tensors have elements and strides, and b's first element is `distance` bytes after a's. The problem is
 * NP-hard in general, so after a few thousand steps the search gives up and answers yes. Slices of one array
 * need far fewer steps. */
bool tensors_may_share_bytes(const tn_tensor *a, const tn_tensor *b, int64_t distance);

#endif
