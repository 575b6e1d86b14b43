/* The template of the register-tiled microkernels: acc[mr][nr] = the sum over k of A[mr][k] B[k][nr]. */
#include "../tiled.h"

/* From a finished accumulator to its term of C, given the addresses past the last k of A and B. */
#ifndef FINISH_ACC
#define FINISH_ACC(acc, a_end, b_end) (acc)
#endif

typedef vu8 acc_tile[MR][NR_VECTORS];

#if VECTOR_BYTES == 64
#define EACH_WIDTH(each, mr) each(mr, 1) each(mr, 2) each(mr, 3) each(mr, 4)
#else
#define EACH_WIDTH(each, mr) each(mr, 1) each(mr, 2)
#endif
#define EACH_TILE_SHAPE(each)                                                                                \
    EACH_WIDTH(each, 1)                                                                                      \
    EACH_WIDTH(each, 2) EACH_WIDTH(each, 3) EACH_WIDTH(each, 4) EACH_WIDTH(each, 5) EACH_WIDTH(each, 6)

/* Brings a later k of the panel into L1. Only AVX-512's tile has enough work for each k to gain by that. */
ALWAYS_INLINE void prefetch_panel(const char *b) {
    enum { K_AHEAD = 8 };
    if (VECTOR_BYTES == 64)
        prefetch_to_l1(b, (int64_t)K_AHEAD * NR_BYTES);
}

/* An integer tile needs nearly every register. Without this barrier, the compiler regroups their additions,
 * and then spills. */
ALWAYS_INLINE void keep_in_order(UNUSED vu8 *acc) {
#ifdef __AVX2__
    if (PHASES > 1)
        __asm__ volatile("" : "+v"(*acc) : : "memory");
    else if (KR > 1)
        __asm__ volatile("" : "+v"(*acc));
#endif
}

ALWAYS_INLINE void clear_tile(int mr, int vectors, acc_tile acc) {
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            acc[i][j] = (vu8){0};
        }
    }
}

typedef vu8 (*multiply_add_fn)(vu8 acc, vu8 a, vu8 b);

/* One k: acc += a column of A times a row of B. Each row of A is read `offset` bytes from its pointer. */
ALWAYS_INLINE void rank1_update(multiply_add_fn step, int mr, int vectors, acc_tile acc,
                                const char *const a[MR], int64_t offset, const char *b) {
    UNROLLED for (int phase = 0; phase < PHASES; phase++) {
        vu8 b_row[NR_VECTORS];
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            b_row[j] = phase_of_b(load(b + j * VECTOR_BYTES), phase);
            if (phase == 0)
                prefetch_panel(b + j * VECTOR_BYTES);
        }

        UNROLLED for (int i = 0; i < mr; i++) {
            vu8 a_value = broadcast_a(a[i] + offset, phase);
            UNROLLED for (int j = 0; j < vectors; j++) {
                acc[i][j] = step(acc[i][j], a_value, b_row[j]);
                keep_in_order(&acc[i][j]);
            }
        }
    }
}

ALWAYS_INLINE void tile_microkernel(int mr, int vectors, const microkernel_args *args) {
    acc_tile acc;
    clear_tile(mr, vectors, acc);

    const char *b = args->b;
    uintptr_t prefetch = args->prefetch;
    const char *a_end = args->a + args->kc * A_UNIT_SIZE;
    for (const char *a = args->a; a != a_end; a += A_UNIT_SIZE) {
        const char *rows[MR];
        UNROLLED for (int i = 0; i < mr; i++) {
            rows[i] = a + i * args->a_stride;
        }

        prefetch_to_l2((const void *)prefetch, 0);
        rank1_update(multiply_add, mr, vectors, acc, rows, 0, b);
        b += args->b_stride;
        prefetch += (uintptr_t)args->prefetch_stride;
    }

    /* A store to C might alias `args`, so a copy saves reloading them after each store. */
    const microkernel_args out = *args;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int64_t j = 0; j < vectors; j++) {
            store_c(out.c + i * out.c_stride + j * VECTOR_BYTES,
                    FINISH_ACC(acc[i][j], a_end + i * out.a_stride, b + j * VECTOR_BYTES),
                    j + 1 < vectors ? VECTOR_BYTES : out.last_bytes, out.accumulates);
        }
    }
}

#define DEFINE_TILE(mr, vectors)                                                                             \
    static void gemm_##mr##x##vectors(const microkernel_args *args) {                                        \
        tile_microkernel(mr, vectors, args);                                                                 \
    }
EACH_TILE_SHAPE(DEFINE_TILE)

#define LIST_TILE(mr, vectors) [(mr)-1][(vectors)-1] = gemm_##mr##x##vectors,
static const tile_microkernels tiles = {{EACH_TILE_SHAPE(LIST_TILE)}};
