/* The kernels for a u8 A and an i8 B, with i32 accumulators. The file that includes this defines PHASES,
 * HAS_SPILLS, phase_of_b, multiply_add, KERNEL_NAME, and optionally MACROKERNELS. */
#include "../pack_int8.h"
#include "../zero_points.h"

enum { MR = DENSE_MR, KR = INT8_KR };
enum { ACC_SIZE = sizeof(int32_t), A_UNIT_SIZE = PHASES * ACC_SIZE, B_UNIT_SIZE = ACC_SIZE };

ALWAYS_INLINE vu8 broadcast_a(const char *a, int64_t phase) {
    return broadcast_element(a + ACC_SIZE * phase, ACC_SIZE);
}

ALWAYS_INLINE vu8 load_b(const char *source) {
    return load(source);
}

ALWAYS_INLINE vu8 load_b_part(const char *source, int64_t lanes) {
    return load_words(source, lanes * ACC_SIZE);
}

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vu32)earlier + (vu32)later);
}

#include "common.h"
#include "sweeps.h"
#include "tiles.h"

#include "offset_tiles.h"

#ifndef MACROKERNELS
#define MACROKERNELS gemm_tiled, gemv_row_major
#endif

const gemm_kernel KERNEL_NAME = {
    KERNEL_SIZES,
    .b_dtype = TN_I8,
    .widened = &KERNEL_NAME,
    .packers = {.a_dtype = PHASES == 1 ? TN_U8 : 0,
                .convert_a_row = PHASES == 1 ? pack_byte_row : pack_pair_row,
                .pack_row_major = pack_int8_row_major,
                .pack_panel = pack_int8_panel,
                .unpack_panel = unpack_int8_panel},
    .macrokernels = {MACROKERNELS},
    .tiles = &tiles,
    .by_offsets = &offset_tiles,
    .sweeps = &sweeps,
    .epilogue = subtract_zero_points,
};
