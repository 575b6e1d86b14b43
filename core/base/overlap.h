/* Whether two tensors in one block of memory share any byte. */
#ifndef CORE_BASE_OVERLAP_H
#define CORE_BASE_OVERLAP_H

#include "tensor.h"

/* Both have elements and strides, and b's first element is `distance` bytes after a's. The question is hard
 * in general, so after some thousand steps the answer is yes. Slices of one array need far fewer. */
bool tensors_may_share_bytes(const tn_tensor *a, const tn_tensor *b, int64_t distance);

#endif
