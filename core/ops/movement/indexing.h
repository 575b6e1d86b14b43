/* What gather and gather_nd share. */
#ifndef CORE_OPS_MOVEMENT_INDEXING_H
#define CORE_OPS_MOVEMENT_INDEXING_H

#include "ops/resolve.h"

/* Checks the dtype of the indices, and that the result's rank is within the limit. */
tn_status check_indices(const tn_resolution *call, int64_t result_rank);

/* Appends the axes [first, end) of a tensor to a shape. */
void append_axes(tn_output_shape *result, const tn_tensor *tensor, int32_t first, int32_t end);

#endif
