#include "lines.h"

#include "../tile.h"

line_set gather_lines(gemm_type type, const char *const *starts, int64_t count, int64_t k_stride, int64_t kc,
                      line_buffer *buffer) {
    const int64_t size = b_unit_size(type);
    const int64_t stride = K_BLOCK * size + CACHE_LINE;
    for (int64_t lane = 0; lane < count; lane++)
        strided_copy(buffer->bytes + lane * stride, size, starts[lane], k_stride, kc, size);
    if (count <= 1)
        return (line_set){.start = buffer->bytes, .stride = 0};

    if (count < buffer->dirty_lanes) {
        int64_t stale_lanes = min(buffer->dirty_lanes, lane_count(type)) - count;
        memset(buffer->bytes + count * stride, 0, (size_t)(stale_lanes * stride));
    }
    buffer->dirty_lanes = count;
    return (line_set){.start = buffer->bytes, .stride = stride};
}

ALWAYS_INLINE void load_tail_as(gemm_type type, const line_set *lines, int64_t k, int64_t count,
                                vu8 result[LANES32]) {
    vu8 square[LANES32];
    UNROLLED for (int lane = 0; lane < lane_count(type); lane++) {
        square[lane] = load_b_part(type, lines->start + lane * lines->stride + k * b_unit_size(type), count);
    }

    transpose_square(square, (size_t)acc_size(type));
    UNROLLED for (int i = 0; i < lane_count(type); i++) {
        result[i] = square[i];
    }
}

/* Elements that are only moved need one form for each size. */
void load_transposed_tail(gemm_type type, const line_set *lines, int64_t k, int64_t count,
                          vu8 square[LANES32]) {
    if (type == GEMM_F16)
        load_tail_as(GEMM_F16, lines, k, count, square);
    else if (type == GEMM_BF16)
        load_tail_as(GEMM_BF16, lines, k, count, square);
    else if (acc_size(type) == 4)
        load_tail_as(GEMM_I32, lines, k, count, square);
    else
        load_tail_as(GEMM_I64, lines, k, count, square);
}

ALWAYS_INLINE vu8 dot(gemm_type type, const line_set *a_lines, const line_set *b_lines, int64_t kc) {
    const line_set a = *a_lines;
    const line_set b = *b_lines;
    const int64_t lanes = lane_count(type);
    vu8 acc = {0};

    int64_t k = 0;
    for (; k + lanes <= kc; k += lanes) {
        vu8 a_square[LANES32], b_square[LANES32];
        load_transposed(type, &a, k, a_square);
        load_transposed(type, &b, k, b_square);
        UNROLLED for (int i = 0; i < lanes; i++) {
            acc = multiply_add(type, acc, a_square[i], b_square[i]);
        }
    }
    if (k == kc)
        return acc;

    vu8 a_tail[LANES32], b_tail[LANES32];
    load_transposed_tail(type, a_lines, k, kc - k, a_tail);
    load_transposed_tail(type, b_lines, k, kc - k, b_tail);
    for (int64_t i = 0; i < kc - k; i++)
        acc = multiply_add(type, acc, a_tail[i], b_tail[i]);
    return acc;
}

typedef vu8 (*dot_fn)(const line_set *a, const line_set *b, int64_t kc);

#define DEFINE(type)                                                                                         \
    static vu8 dot_##type(const line_set *a, const line_set *b, int64_t kc) {                                \
        return dot(GEMM_##type, a, b, kc);                                                                   \
    }
EACH_LINE_TYPE(DEFINE)

#define LIST(type) [GEMM_##type] = dot_##type,
static const dot_fn dots[GEMM_TYPES] = {EACH_LINE_TYPE(LIST)};

vu8 dot_lines(gemm_type type, const line_set *a, const line_set *b, int64_t kc) {
    return dots[type](a, b, kc);
}
