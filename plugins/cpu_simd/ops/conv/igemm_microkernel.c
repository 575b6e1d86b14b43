#include "igemm_microkernel.h"

typedef vf32 acc_tile[MR][NR_VECTORS];

/* One k of AVX2's tile is so short that the loop around it costs a few percent. */
#if VECTOR_BYTES == 32
#define UNROLLED_K _Pragma("GCC unroll 4")
#else
#define UNROLLED_K
#endif

/* What a tap in the pads reads. */
static const float zeros[K_BLOCK];

/* One k: acc += a column of A times a row of B. */
ALWAYS_INLINE void rank1_update(int mr, int vectors, acc_tile acc, const float *const a[MR], int64_t k,
                                const char *b) {
    vf32 b_row[NR_VECTORS];
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        b_row[j] = (vf32)load(b + j * VECTOR_BYTES);
        prefetch_panel(b + j * VECTOR_BYTES);
    }

    UNROLLED for (int i = 0; i < mr; i++) {
        vf32 a_value = SPLAT(vf32, a[i][k]);
        UNROLLED for (int j = 0; j < vectors; j++) {
            acc[i][j] = madd_f32(a_value, b_row[j], acc[i][j]);
        }
    }
}

ALWAYS_INLINE void multiply_segment(int mr, int vectors, acc_tile acc, const igemm_args *args,
                                    const segment *part, const char *b, uintptr_t prefetch) {
    const float *a[MR];
    UNROLLED for (int i = 0; i < mr; i++) {
        const float *in_x = (const float *)(args->starts[i] + (uintptr_t)part->offset);
        a[i] = args->taps[i] & part->tap ? in_x : zeros;
    }

    UNROLLED_K for (int64_t k = 0; k < part->kc; k++) {
        prefetch_to_l2((const void *)prefetch, 0);
        rank1_update(mr, vectors, acc, a, k, b);
        b += args->b_stride;
        prefetch += (uintptr_t)args->prefetch_stride;
    }
}

ALWAYS_INLINE vf32 load_floats(const char *source, int64_t bytes) {
    return (vf32)(bytes == VECTOR_BYTES ? load(source) : load_words(source, bytes));
}

/* The first `bytes` of vector j, in every row. An absent bias is -0, since adding that changes no value. */
ALWAYS_INLINE void store_vectors(int mr, const igemm_args *args, acc_tile acc, int64_t j, int64_t bytes) {
    const row_view c = {.data = args->c.data + j * VECTOR_BYTES, .stride = args->c.stride};
    const vf32 bias = args->bias ? load_floats(args->bias + j * VECTOR_BYTES, bytes) : SPLAT(vf32, -0.0F);

    UNROLLED for (int i = 0; i < mr; i++) {
        vf32 value = acc[i][j];
        if (args->accumulates)
            value = load_floats(from_row(c, i).data, bytes) + value;
        value += bias;
        if (args->applies_relu)
            value = (vf32)((vi32)value & ~(value <= 0)); /* NaN stays. */
        store_c(GEMM_F32, from_row(c, i).data, (vu8)value, bytes, false);
    }
}

ALWAYS_INLINE void microkernel(int mr, int vectors, const igemm_args *args) {
    acc_tile acc;
    UNROLLED for (int i = 0; i < mr; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            acc[i][j] = (vf32){0};
        }
    }

    tap_set any_taps = 0;
    UNROLLED for (int i = 0; i < mr; i++) {
        any_taps |= args->taps[i];
    }

    int64_t k = 0;
    for (const segment *part = args->segments; part < args->segments_end; k += part->kc, part++)
        if (part->tap & any_taps)
            multiply_segment(mr, vectors, acc, args, part, args->b + k * args->b_stride,
                             args->prefetch + (uintptr_t)(k * args->prefetch_stride));

    /* A store to C might alias `args`, so a copy saves reloading them after each store. */
    const igemm_args out = *args;
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        store_vectors(mr, &out, acc, j, j + 1 < vectors ? VECTOR_BYTES : out.last_bytes);
    }
}

#define DEFINE(type, mr, vectors)                                                                            \
    static void igemm_##type##_##mr##x##vectors(const igemm_args *args) {                                    \
        microkernel(mr, vectors, args);                                                                      \
    }
EACH_TILE_SHAPE(DEFINE, F32)

#define LIST(type, mr, vectors) [(mr)-1][(vectors)-1] = igemm_##type##_##mr##x##vectors,
const igemm_microkernel_fn igemm_microkernels[MR][NR_VECTORS] = {EACH_TILE_SHAPE(LIST, F32)};
