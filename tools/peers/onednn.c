/* Bare oneDNN for the benchmark: one primitive over a whole tensor, on oneDNN's own threads. */
#include <stdlib.h>

#include "../../plugins/cpu_onednn/engine/primitive.h"

typedef enum kind { CLIP, CLIP_GRAD, REQUANTIZE, MATMUL } kind;

typedef struct bare {
    kind of;
    layout forms[3];
    const double *numbers;
    rescaling by;
    primitive made;
    void *scratch;
} bare;

/* The dtypes are those of the output and the two inputs. `size` is the length, or the order of square
 * matrices. */
TN_EXPORT bare *bare_create(kind of, const tn_dtype dtypes[3], int64_t size, const double numbers[3],
                            int threads);
TN_EXPORT int bare_run(const bare *which, void *out, const void *a, const void *b);
TN_EXPORT const dnnl_version_t *bare_version(void);

static dnnl_status_t describe(primitive_setup with, const void *what, dnnl_primitive_desc_t *made) {
    const bare *which = what;
    if (which->of == MATMUL)
        return compat_matmul(with, which->forms, made);
    if (which->of == REQUANTIZE)
        return compat_reorder(with, &which->forms[1], &which->forms[0], which->by, made);
    return (which->of == CLIP ? compat_clip : compat_clip_backward)(
        with, which->forms, (float)which->numbers[0], (float)which->numbers[1], made);
}

bare *bare_create(kind of, const tn_dtype dtypes[3], int64_t size, const double numbers[3], int threads) {
    static dnnl_engine_t engine;
    bare *made = calloc(1, sizeof *made);
    if (!made || (!engine && dnnl_engine_create(&engine, dnnl_cpu, 0) != dnnl_success))
        abort();
    *made = (bare){.of = of, .numbers = numbers, .by = {.scale = (float)numbers[0]}};
    for (int i = 0; i < 3; i++)
        made->forms[i] = of == MATMUL ? (layout){type_of(dtypes[i]), 2, {size, size}, {size, 1}}
                                      : vector_layout(type_of(dtypes[i]), size);
    if (primitive_create(&made->made, engine, threads, describe, made) != dnnl_success) {
        free(made);
        return NULL;
    }
    made->scratch = aligned_alloc(64, (size_t)made->made.scratch_bytes + 64);
    return made;
}

int bare_run(const bare *which, void *out, const void *a, const void *b) {
    layout scale = vector_layout(dnnl_f32, 1);
    const argument arguments[] = {
        {which->of == CLIP_GRAD ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, &which->forms[0], out},
        {DNNL_ARG_SRC, &which->forms[1], a},
        {which->of == CLIP_GRAD ? DNNL_ARG_DIFF_DST : DNNL_ARG_WEIGHTS, &which->forms[2], b},
        {SCALE_ARGUMENT, &scale, ONEDNN_3 && which->of == REQUANTIZE ? &which->by.scale : NULL},
        {0},
    };
    return primitive_execute(&which->made, arguments, which->scratch);
}

const dnnl_version_t *bare_version(void) {
    return dnnl_version();
}
