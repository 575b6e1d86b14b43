#include "lines.h"

line_set gather_lines(const gemm_kernel *kernel, const char *const *starts, int64_t count, int64_t k_stride,
                      int64_t kc, line_buffer *buffer) {
    const int64_t size = kernel->b_unit_size;
    const int64_t stride = K_BLOCK * size + CACHE_LINE;
    for (int64_t lane = 0; lane < count; lane++)
        strided_copy(buffer->bytes + lane * stride, size, starts[lane], k_stride, kc, size);
    if (count <= 1)
        return (line_set){.start = buffer->bytes, .stride = 0};

    if (count < buffer->dirty_lanes) {
        int64_t stale_lanes = min(buffer->dirty_lanes, kernel->lanes) - count;
        memset(buffer->bytes + count * stride, 0, (size_t)(stale_lanes * stride));
    }
    buffer->dirty_lanes = count;
    return (line_set){.start = buffer->bytes, .stride = stride};
}
