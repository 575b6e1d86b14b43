/* The kernels for a B of 16-bit floats. A is f32 once it is packed, and so are the accumulators. The gemv
 * kernels widen B as they read it, and the tiles are those of f32. The file that includes this defines
 * KERNEL_NAME and KERNEL_DTYPE. */
#include "../../vec_convert.h"
#include "../pack.h"

enum { MR = DENSE_MR, KR = 1, PHASES = 1 };
enum { ACC_SIZE = sizeof(float), A_UNIT_SIZE = ACC_SIZE, B_UNIT_SIZE = sizeof(uint16_t) };

ALWAYS_INLINE vu8 broadcast_a(const char *a, UNUSED int64_t phase) {
    return (vu8)SPLAT(vf32, *(const float *)a);
}

ALWAYS_INLINE vu8 load_b(const char *source) {
    return (vu8)load_as_f32(source, KERNEL_DTYPE);
}

ALWAYS_INLINE vu8 load_b_part(const char *source, int64_t lanes) {
    vu8 halves = load_part(source, lanes * B_UNIT_SIZE);
    return load_b((const char *)&halves);
}

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

ALWAYS_INLINE vu8 multiply_add(vu8 acc, vu8 a, vu8 b) {
    return (vu8)madd_f32((vf32)a, (vf32)b, (vf32)acc);
}

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((vf32)earlier + (vf32)later);
}

#include "common.h"
#include "pack_rows.h"
#include "sweeps.h"
#include "transposing.h"

const gemm_kernel KERNEL_NAME = {
    KERNEL_SIZES,
    .b_dtype = KERNEL_DTYPE,
    .widened = &PER_ISA(gemm_f32),
    .packers = {.a_dtype = TN_F32,
                .convert_a_row = widen_row,
                .pack_row_major = pack_row_major,
                .pack_panel = pack_plain_panel,
                .unpack_panel = unpack_plain_panel},
    .macrokernels = {gemm_tiled, gemv_row_major, gemv_col_major},
    .sweeps = &sweeps,
    .lines = &lines,
};
