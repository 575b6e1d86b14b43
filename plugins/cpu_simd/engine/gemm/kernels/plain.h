/* The kernels whose A, B and C have one dtype. The file that includes this defines `element`, its vector
 * `elements`, multiply_add, and KERNEL_NAME and KERNEL_DTYPE. With IS_INDIRECT, conv can read its patches in
 * place. */
#include "../pack.h"

enum { MR = DENSE_MR, KR = 1, PHASES = 1 };
enum { ACC_SIZE = sizeof(element), A_UNIT_SIZE = ACC_SIZE, B_UNIT_SIZE = ACC_SIZE };

ALWAYS_INLINE vu8 broadcast_a(const char *a, UNUSED int64_t phase) {
    return (vu8)SPLAT(elements, *(const element *)a);
}

ALWAYS_INLINE vu8 load_b(const char *source) {
    return load(source);
}

ALWAYS_INLINE vu8 load_b_part(const char *source, int64_t lanes) {
    return load_words(source, lanes * ACC_SIZE);
}

ALWAYS_INLINE vu8 phase_of_b(vu8 b, UNUSED int64_t phase) {
    return b;
}

ALWAYS_INLINE vu8 add_acc(vu8 earlier, vu8 later) {
    return (vu8)((elements)earlier + (elements)later);
}

#include "common.h"
#include "pack_rows.h"
#include "small_tiles.h"
#include "sweeps.h"
#include "tiles.h"
#include "transposing.h"
#ifdef IS_INDIRECT
#include "indirect_tiles.h"
#endif

const gemm_kernel KERNEL_NAME = {
    KERNEL_SIZES,
    .b_dtype = KERNEL_DTYPE,
    .widened = &KERNEL_NAME,
    .packers = {.a_dtype = KERNEL_DTYPE,
                .convert_a_row = widen_row,
                .pack_row_major = pack_row_major,
                .pack_panel = pack_plain_panel,
                .unpack_panel = unpack_plain_panel},
    .macrokernels = {gemm_tiled, gemv_row_major, gemv_col_major},
    .tiles = &tiles,
#ifdef IS_INDIRECT
    .indirect = &indirect_tiles,
#endif
    .sweeps = &sweeps,
    .lines = &lines,
    .small = &small_tiles,
};
