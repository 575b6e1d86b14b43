#include "staging.h"

#include <string.h>

/* Reading across a gap of this size costs less than starting another copy. */
enum { MAX_GAP_BYTES = 16 << 10 };

/* The two operands of the loop over a tensor's axes: an axis's stride in bytes, and its number. */
enum { STRIDE, AXIS };

void staging_plan(staging *staged, const tn_tensor *tensor, bool is_written) {
    int64_t size = tn_dtype_size(tensor->dtype);
    *staged = (staging){0};
    memcpy(staged->strides, tensor->strides, (size_t)tensor->rank * sizeof *tensor->strides);
    if (tn_tensor_count(tensor) == 0)
        return;

    tn_loop axes = {0};
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        tn_loop_add(&axes, tensor->shape[axis], tensor->strides[axis] * size, axis, 0, 0);
    tn_loop_sort(&axes, STRIDE);

    /* The innermost axes make up a piece, for as long as their gaps are small enough. */
    const tn_loop_axis *next = axes.axes;
    const tn_loop_axis *end = axes.axes + axes.rank;
    int64_t max_gap = is_written ? 0 : MAX_GAP_BYTES;
    staged->piece_bytes = size;
    for (; next < end && tn_magnitude(next->stride[STRIDE]) - staged->piece_bytes <= max_gap; next++) {
        int64_t reach = next->stride[STRIDE] * (next->length - 1);
        staged->piece_bytes += tn_magnitude(reach);
        if (reach < 0)
            staged->first_element -= reach;
    }

    /* The other axes number the pieces. */
    staged->bytes = staged->piece_bytes;
    for (; next < end; next++) {
        tn_loop_add(&staged->pieces, next->length, next->stride[STRIDE], 0, 0, 0);
        staged->strides[next->stride[AXIS]] = staged->bytes / size;
        staged->bytes *= next->length;
    }
}

/* In bytes, from the tensor's first element. */
static int64_t start_of_piece(const staging *staged, int64_t piece) {
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&staged->pieces, 0, piece, offsets);
    return offsets[STRIDE] - staged->first_element;
}

tn_status staging_copy(const staging *staged, const device_ref *device, const tn_tensor *tensor, char *copy,
                       uint32_t direction, void *stream) {
    for (int64_t piece = 0; piece * staged->piece_bytes < staged->bytes; piece++) {
        tensor_bytes bytes = {.tensor = tensor,
                              .first = start_of_piece(staged, piece),
                              .count = (uint64_t)staged->piece_bytes,
                              .on_host = copy + piece * staged->piece_bytes};
        TRY(device_copy_bytes(device, bytes, direction, stream));
    }
    return TN_OK;
}

tn_status staging_copy_on_device(const device_ref *device, const tn_tensor *from, const tn_tensor *to,
                                 bool keeps_gaps, void *stream) {
    staging staged;
    staging_plan(&staged, from, keeps_gaps);
    for (int64_t piece = 0; piece * staged.piece_bytes < staged.bytes; piece++) {
        tn_copy_request request = {.size = sizeof request,
                                   .direction = TN_COPY_ON_DEVICE,
                                   .bytes = (uint64_t)staged.piece_bytes,
                                   .stream = stream};
        request.from = device_locate(device, from, start_of_piece(&staged, piece), &request.from_offset);
        request.to = device_locate(device, to, start_of_piece(&staged, piece), &request.to_offset);
        TRY(device_copy(device, &request));
    }
    return TN_OK;
}
