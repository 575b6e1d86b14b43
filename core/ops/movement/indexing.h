/* What gather and gather_nd share. */
#ifndef CORE_OPS_MOVEMENT_INDEXING_H
#define CORE_OPS_MOVEMENT_INDEXING_H

#include "ops/resolve.h"

/* Checks the dtype of the indices, and that the result's rank is within the limit. */
tn_status check_indices(const tn_resolution *call, int64_t result_rank);

/* Appends the axes [first, end) of a tensor to a shape. */
void append_axes(tn_output_shape *result, const tn_tensor *tensor, int32_t first, int32_t end);

/* For a value_check. The indices are for the `depth` axes of data from `first_axis` on, in turn. */
tn_status check_index_values(const tn_call *call, const tn_tensor *indices, int32_t first_axis,
                             int64_t depth);

#endif
