#include "sliding.h"

enum { MAX_LINE_TAPS = 7 };

/* All but `lanes` are constants. */
typedef struct sliding_form {
    int taps, stride;
    bool has_bytes;
    int64_t lanes;
} sliding_form;

ALWAYS_INLINE vf32 load_pixel(sliding_form form, const char *pixel, byte_reader reader) {
    if (!form.has_bytes)
        return (vf32)(form.lanes == LANES32 ? load(pixel)
                                            : load_words(pixel, form.lanes * (int64_t)sizeof(float)));
    if (form.lanes == LANES32)
        return steps_from_zero(widen_u8(pixel), reader);
    const vu8 bytes = load_part(pixel, form.lanes);
    return steps_from_zero(widen_u8(&bytes), reader);
}

ALWAYS_INLINE void add_line(sliding_form form, const sliding_args *args, uintptr_t x, const vf32 *weights,
                            uint32_t inside, vf32 acc[SLIDING_PIXELS]) {
    const int span = (SLIDING_PIXELS - 1) * form.stride + form.taps;
    _Pragma("GCC unroll 32") for (int pixel = 0; pixel < span; pixel++, x += (uintptr_t)args->pixel_stride) {
        if (__builtin_expect(!(inside >> pixel & 1), 0))
            continue;
        const vf32 value = load_pixel(form, (const char *)x, args->reader);
        UNROLLED for (int i = 0; i < SLIDING_PIXELS; i++) {
            const int tap = pixel - i * form.stride;
            if (tap >= 0 && tap < form.taps)
                acc[i] = madd_f32(value, weights[tap], acc[i]);
        }
    }
}

ALWAYS_INLINE void slide_vector(sliding_form form, const sliding_args *args, int64_t vector) {
    const uintptr_t x = args->x + (uintptr_t)(vector * (form.has_bytes ? LANES32 : VECTOR_BYTES));
    const char *column = args->weights.data + vector / NR_VECTORS * args->weights.panel_stride +
                         vector % NR_VECTORS * VECTOR_BYTES;
    vf32 w_zero = {0};
    if (form.has_bytes)
        w_zero = __builtin_convertvector((vi32)load(args->w_zeros + vector * LANES32), vf32);

    vf32 acc[SLIDING_PIXELS] = {0};
    for (const tap_line *line = args->lines; line < args->lines_end; line++) {
        vf32 weights[MAX_LINE_TAPS];
        UNROLLED for (int64_t tap = 0; tap < form.taps; tap++) {
            weights[tap] = (vf32)load(column + line->weights + tap * args->weights.k_stride);
            if (form.has_bytes)
                weights[tap] -= w_zero;
        }
        add_line(form, args, x + (uintptr_t)line->x, weights, line->inside, acc);
    }

    UNROLLED for (int i = 0; i < SLIDING_PIXELS; i++) {
        store(from_row(args->acc, i).data + vector * VECTOR_BYTES,
              form.has_bytes ? (vu8) __builtin_convertvector(acc[i], vi32) : (vu8)acc[i]);
    }
}

ALWAYS_INLINE void slide(int taps, int stride, bool has_bytes, const sliding_args *shared) {
    const sliding_args args = *shared;
    const int64_t whole_vectors = args.channels / LANES32;
    for (int64_t vector = 0; vector < whole_vectors; vector++)
        slide_vector((sliding_form){taps, stride, has_bytes, LANES32}, &args, vector);
    if (args.channels % LANES32 != 0)
        slide_vector((sliding_form){taps, stride, has_bytes, args.channels % LANES32}, &args, whole_vectors);
}

#define EACH_LINE(each) each(1, 1) each(3, 1) each(3, 2) each(5, 1) each(5, 2) each(7, 1)

#define DEFINE(taps, stride)                                                                                 \
    static void slide_f32_##taps##_by_##stride(const sliding_args *args) {                                   \
        slide(taps, stride, false, args);                                                                    \
    }                                                                                                        \
    static void slide_bytes_##taps##_by_##stride(const sliding_args *args) {                                 \
        slide(taps, stride, true, args);                                                                     \
    }
EACH_LINE(DEFINE)

#define LIST(taps, stride) {taps, stride, slide_f32_##taps##_by_##stride, slide_bytes_##taps##_by_##stride},
static const sliding_kernel kernels[] = {EACH_LINE(LIST)};

const sliding_kernel *sliding_kernel_for(int64_t taps, int64_t stride, int64_t dilation) {
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (kernels[i].taps == taps && kernels[i].stride == stride && dilation == 1)
            return &kernels[i];
    return &kernels[0];
}
