/* The template of the indirect microkernels, which share rank1_update with tiles.h. */
#include "../indirect.h"

/* One k of AVX2's tile is so short that the loop around it costs a few percent. */
#if VECTOR_BYTES == 32
#define UNROLLED_K _Pragma("GCC unroll 4")
#else
#define UNROLLED_K
#endif

/* It is in assembly, or gcc would move the accumulators between registers in each k, and spill some. */
ALWAYS_INLINE vu8 multiply_add_in_place(vu8 acc, vu8 a, vu8 b) {
#ifdef __AVX2__
    _Static_assert(ACC_SIZE == sizeof(float), "the instruction is for f32");
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
    return acc;
#else
    return multiply_add(acc, a, b);
#endif
}

/* What a tap in the pads reads. */
static const element zeros[K_BLOCK];

ALWAYS_INLINE void multiply_segment(int mr, int vectors, acc_tile acc, const igemm_args *args,
                                    const segment *part, const char *b, uintptr_t prefetch) {
    const char *rows[MR];
    UNROLLED for (int i = 0; i < mr; i++) {
        const char *in_x = (const char *)(args->starts[i] + (uintptr_t)part->offset);
        rows[i] = args->taps[i] & part->tap ? in_x : (const char *)zeros;
    }

    UNROLLED_K for (int64_t k = 0; k < part->kc; k++) {
        prefetch_to_l2((const void *)prefetch, 0);
        rank1_update(multiply_add_in_place, mr, vectors, acc, rows, k * A_UNIT_SIZE, b);
        b += args->b_stride;
        prefetch += (uintptr_t)args->prefetch_stride;
    }
}

ALWAYS_INLINE elements load_elements(const char *source, int64_t bytes) {
    return (elements)(bytes == VECTOR_BYTES ? load(source) : load_words(source, bytes));
}

/* The first `bytes` of vector j, in every row. An absent bias is -0, since adding that changes no value. */
ALWAYS_INLINE void store_with_epilogue(int mr, const igemm_args *args, acc_tile acc, int64_t j,
                                       int64_t bytes) {
    const row_view c = {.data = args->c.data + j * VECTOR_BYTES, .stride = args->c.stride};
    const elements bias =
        args->bias ? load_elements(args->bias + j * VECTOR_BYTES, bytes) : SPLAT(elements, -0.0F);

    UNROLLED for (int i = 0; i < mr; i++) {
        elements value = (elements)acc[i][j];
        if (args->accumulates)
            value = load_elements(from_row(c, i).data, bytes) + value;
        value += bias;

        vu8 result = (vu8)value;
        if (args->applies_relu)
            result &= ~(vu8)(value <= 0); /* NaN stays. */
        store_c(from_row(c, i).data, result, bytes, false);
    }
}

ALWAYS_INLINE void indirect_microkernel(int mr, int vectors, const igemm_args *args) {
    acc_tile acc;
    clear_tile(mr, vectors, acc);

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
        store_with_epilogue(mr, &out, acc, j, j + 1 < vectors ? VECTOR_BYTES : out.last_bytes);
    }
}

#define DEFINE_INDIRECT(mr, vectors)                                                                         \
    static void igemm_##mr##x##vectors(const igemm_args *args) {                                             \
        indirect_microkernel(mr, vectors, args);                                                             \
    }
EACH_TILE_SHAPE(DEFINE_INDIRECT)

#define LIST_INDIRECT(mr, vectors) [(mr)-1][(vectors)-1] = igemm_##mr##x##vectors,
static const indirect_microkernels indirect_tiles = {{EACH_TILE_SHAPE(LIST_INDIRECT)}};
