/* Blocked weights times an A in groups of 8 bits. The file that includes this defines BITS, USES_VNNI and
 * KERNEL_NAME. One k is a group.
 *
 *   for each panel of B, which stays in L1 if k is short
 *     for each mr rows
 *       for each group
 *         acc[i][j] = the sum of 32 products of codes, less the zero point times the sum of A's codes
 *         totals[i][j] += acc[i][j] (a_scale[i] b_scale[j])
 *
 * Codes are unpacked as they are read, so one row, a few and many take the same loop, and get the same bits.
 */
#include "../../vec_convert.h"
#include "../../vec_dot.h"
#include "../blocked.h"
#include "../tiled.h"

#ifdef __AVX2__
enum { MR = VECTOR_BYTES == 64 ? 8 : 4 };
enum { GROUP_WORDS = GROUP_SIZE * BITS / WORD_BITS, GROUP_BYTES = GROUP_WORDS * WORD_ROW_BYTES };
enum { NIBBLE_BITS = 4, NIBBLE_MASK = 0x0f, HAS_NIBBLES = BITS == 4 };

typedef vu8 acc_tile[MR][BLOCKED_VECTORS];
typedef vf32 total_tile[MR][BLOCKED_VECTORS];

typedef enum byte_part { LOW_HALF, HIGH_HALF, WHOLE_BYTE } byte_part;

ALWAYS_INLINE vu8 part_of(vu8 bytes, byte_part part) {
    if (part == WHOLE_BYTE)
        return bytes;
    return (part == HIGH_HALF ? (vu8)((vu16)bytes >> NIBBLE_BITS) : bytes) & NIBBLE_MASK;
}

/* Without this barrier, the compiler computes all of a group's products before it adds any, and spills them.
 */
ALWAYS_INLINE void keep_in_order(vu8 *acc) {
    __asm__ volatile("" : "+v"(*acc));
}

ALWAYS_INLINE const quantized_group *group_in(row_view a, int row) {
    return (const quantized_group *)from_row(a, row).data;
}

/* acc += one part of each byte of a word of B, times four codes of A. With VNNI the accumulators are i32.
 * Without it they are i16, in which the 16 products of a half byte and a code that each lane gets cannot
 * overflow. */
ALWAYS_INLINE void multiply_quad(int mr, acc_tile acc, row_view a, int64_t quad, const char *word,
                                 byte_part part) {
    vu8 b[BLOCKED_VECTORS];
    UNROLLED for (int64_t j = 0; j < BLOCKED_VECTORS; j++) {
        b[j] = part_of(load(word + j * VECTOR_BYTES), part);
    }

    UNROLLED for (int i = 0; i < mr; i++) {
        vu8 codes = broadcast_element((const char *)group_in(a, i)->codes + WORD_BYTES * quad, WORD_BYTES);
        UNROLLED for (int j = 0; j < BLOCKED_VECTORS; j++) {
            if (USES_VNNI)
                acc[i][j] = add_dot_quads(acc[i][j], b[j], codes);
            else
                acc[i][j] = (vu8)((vu16)acc[i][j] + (vu16)dot_byte_pairs(b[j], codes));
            keep_in_order(&acc[i][j]);
        }
    }
}

/* `part` is for 8-bit weights. */
ALWAYS_INLINE void multiply_group(int mr, acc_tile acc, row_view a, const char *words, byte_part part) {
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int j = 0; j < BLOCKED_VECTORS; j++) {
            acc[i][j] = USES_VNNI ? (vu8)SPLAT(vi32, group_in(a, i)->offset) : (vu8){0};
        }
    }

    UNROLLED for (int64_t word = 0; word < GROUP_WORDS; word++) {
        if (HAS_NIBBLES) {
            multiply_quad(mr, acc, a, 2 * word, words + word * WORD_ROW_BYTES, LOW_HALF);
            multiply_quad(mr, acc, a, 2 * word + 1, words + word * WORD_ROW_BYTES, HIGH_HALF);
        } else {
            multiply_quad(mr, acc, a, word, words + word * WORD_ROW_BYTES, part);
        }
    }
}

/* The group's sums in i32, with the default zero point. pmaddubsw would saturate on 8-bit weights, so it
 * takes their halves in turn. */
ALWAYS_INLINE void sum_group(int mr, acc_tile sums, row_view a, const char *words) {
    enum { NEEDS_HALVES = !USES_VNNI && !HAS_NIBBLES };
    acc_tile high;
    if (NEEDS_HALVES)
        multiply_group(mr, high, a, words, HIGH_HALF);
    multiply_group(mr, sums, a, words, NEEDS_HALVES ? LOW_HALF : WHOLE_BYTE);

    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int j = 0; j < BLOCKED_VECTORS; j++) {
            if (!USES_VNNI)
                sums[i][j] = (vu8)(add_pairs((vi16)sums[i][j]) + (uint32_t)group_in(a, i)->offset);
            if (NEEDS_HALVES)
                sums[i][j] =
                    (vu8)((vu32)sums[i][j] + dot_pairs(high[i][j], (vu8)SPLAT(vi16, 1 << NIBBLE_BITS)));
        }
    }
}

/* sums -= (zero point - the default) times the sum of A's codes. Both factors fit the low 16 bits of a lane.
 */
ALWAYS_INLINE void apply_zero_points(int mr, acc_tile sums, row_view a, const char *zero_points) {
    UNROLLED for (int64_t j = 0; j < BLOCKED_VECTORS; j++) {
        vi32 excess = (widen_u8(zero_points + j * LANES32) - (1 << (BITS - 1))) & UINT16_MAX;
        UNROLLED for (int i = 0; i < mr; i++) {
            vi32 minus_sum = SPLAT(vi32, group_in(a, i)->offset) >> (BITS - 1);
            sums[i][j] = (vu8)((vu32)sums[i][j] + dot_pairs((vu8)excess, (vu8)minus_sum));
        }
    }
}

ALWAYS_INLINE void add_scaled(int mr, total_tile totals, acc_tile sums, row_view a,
                              const blocked_weights *weights, int64_t index) {
    UNROLLED for (int64_t j = 0; j < BLOCKED_VECTORS; j++) {
        vf32 scales = load_scales(weights, index + j * LANES32);
        UNROLLED for (int i = 0; i < mr; i++) {
            totals[i][j] = fma_f32(__builtin_convertvector((vi32)sums[i][j], vf32),
                                   scales * group_in(a, i)->scale, totals[i][j]);
        }
    }
}

/* The panels follow each other in memory, so this runs on into the next. */
ALWAYS_INLINE void prefetch_group(const char *words, const char *scales) {
    enum { GROUPS_AHEAD = 4096 / GROUP_BYTES };
    UNROLLED for (int64_t offset = 0; offset < GROUP_BYTES; offset += CACHE_LINE) {
        prefetch_to_l2(words, (int64_t)GROUPS_AHEAD * GROUP_BYTES + offset);
    }
    prefetch_to_l2(scales, (int64_t)GROUPS_AHEAD * WORD_ROW_BYTES);
}

/* One panel, whose totals go on from what they hold. */
ALWAYS_INLINE void microkernel(int mr, total_tile totals, row_view a, const b_view *b, int64_t column,
                               int64_t kc) {
    const blocked_weights weights = *b->blocked.weights;
    const int group_shift = weights.block_shift - __builtin_ctz(GROUP_SIZE);
    const int64_t first_scale = (b->blocked.n0 + column) * weights.blocks;
    const int64_t k0 = b->blocked.k0;
    const char *words =
        weights.codes + (b->blocked.n0 + column) * weights.words * WORD_BYTES + k0 * GROUP_BYTES;

    for (int64_t k = k0; k < k0 + kc; k++, words += GROUP_BYTES, a.data += sizeof(quantized_group)) {
        const int64_t index = first_scale + (k >> group_shift) * BLOCKED_NR;
        prefetch_group(words, scales_at(&weights, index));

        acc_tile sums;
        sum_group(mr, sums, a, words);
        if (weights.zero_points)
            apply_zero_points(mr, sums, a, weights.zero_points + index);
        add_scaled(mr, totals, sums, a, &weights, index);
    }
}

#if VECTOR_BYTES == 64
#define EACH_MR(each) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8)
#else
#define EACH_MR(each) each(1) each(2) each(3) each(4)
#endif

#define DEFINE(mr)                                                                                           \
    static void blocked_##mr(total_tile totals, row_view a, const b_view *b, int64_t column, int64_t kc) {   \
        microkernel(mr, totals, a, b, column, kc);                                                           \
    }
EACH_MR(DEFINE)

#define LIST(mr) blocked_##mr,
static void (*const by_rows[MR])(total_tile, row_view, const b_view *, int64_t, int64_t) = {EACH_MR(LIST)};

/* The first `bytes` of a row of a tile. */
ALWAYS_INLINE void copy_row(void *target, const void *source, int64_t bytes) {
    if (bytes >= WORD_ROW_BYTES)
        memcpy(target, source, WORD_ROW_BYTES);
    else
        memcpy(target, source, (size_t)bytes);
}

static void macrokernel(const macrokernel_args *args) {
    for (int64_t column = 0; column < args->nc; column += BLOCKED_NR) {
        const int64_t bytes = (args->nc - column) * (int64_t)sizeof(float);
        const row_view c = {.data = args->c.data + column * (int64_t)sizeof(float), .stride = args->c.stride};

        for (int64_t row = 0, mr; row < args->mc; row += mr) {
            mr = next_mr(args->mc - row, MR);
            total_tile totals;
            for (int64_t i = 0; i < mr; i++) {
                totals[i][0] = totals[i][1] = (vf32){0};
                if (args->accumulates)
                    copy_row(totals[i], from_row(c, row + i).data, bytes);
            }

            by_rows[mr - 1](totals, from_row(args->a, row), &args->b, column, args->kc);
            for (int64_t i = 0; i < mr; i++)
                copy_row(from_row(c, row + i).data, totals[i], bytes);
        }
    }
}

const gemm_kernel KERNEL_NAME = {
    .mr = MR,
    .nr = BLOCKED_NR,
    .kr = GROUP_SIZE,
    .lanes = LANES32,
    .acc_size = sizeof(float),
    .a_unit_size = sizeof(quantized_group),
    .b_unit_size = (int64_t)GROUP_WORDS * WORD_BYTES,
    .b_dtype = TN_U8,
    .work_per_k = GROUP_SIZE / WORD_BYTES,
    .max_kc = 64,
    .widened = &KERNEL_NAME,
    .macrokernels = {macrokernel},
};
#endif
