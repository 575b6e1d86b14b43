/* Bare oneDNN for the benchmark: one primitive over a whole tensor, on oneDNN's own threads. */
#include <stdlib.h>

#include "plugins/cpu_onednn/engine/weights.h"

typedef enum kind { CLIP, CLIP_GRAD, REQUANTIZE, MATMUL } kind;

typedef struct bare {
    kind op;
    layout layouts[3];
    const double *numbers;
    rescaling rescale;
    primitive prepared;
    void *scratch, *packed;
} bare;

/* The dtypes are those of the output and the two inputs. `lengths` has the length, or a product's rows, inner
 * length and columns. Constant `weights`, which may be NULL, are packed as oneDNN likes. */
TN_EXPORT bare *bare_create(kind op, const tn_dtype dtypes[3], const int64_t lengths[3],
                            const double numbers[3], const void *weights, int threads);
TN_EXPORT int bare_run(const bare *self, void *out, const void *a, const void *b);
TN_EXPORT const dnnl_version_t *bare_version(void);

static dnnl_status_t describe(primitive_setup setup, const void *untyped,
                              dnnl_primitive_desc_t *description) {
    const bare *self = untyped;
    if (self->op == MATMUL)
        return compat_matmul(setup, self->layouts, description);
    if (self->op == REQUANTIZE)
        return compat_reorder(setup, &self->layouts[1], &self->layouts[0], self->rescale, description);
    return (self->op == CLIP ? compat_clip : compat_clip_backward)(
        setup, self->layouts, (float)self->numbers[0], (float)self->numbers[1], description);
}

static layout matrix_layout(tn_dtype dtype, int64_t rows, int64_t columns) {
    return (layout){.type = type_of(dtype), .rank = 2, .shape = {rows, columns}, .strides = {columns, 1}};
}

static void pack_weights(bare *self, const void *weights) {
    layout *b = &self->layouts[MATMUL_B];
    b->is_free = false;
    self->packed = aligned_alloc(64, (size_t)weights_bytes(&self->prepared));
    if (!self->packed || reorder_weights(&self->prepared, b, weights, self->packed) != dnnl_success)
        abort();
    *b = chosen_layout(&self->prepared, dnnl_query_weights_md);
}

bare *bare_create(kind op, const tn_dtype dtypes[3], const int64_t lengths[3], const double numbers[3],
                  const void *weights, int threads) {
    static dnnl_engine_t engine;
    bare *self = calloc(1, sizeof *self);
    if (!self || (!engine && dnnl_engine_create(&engine, dnnl_cpu, 0) != dnnl_success))
        abort();
    *self = (bare){.op = op, .numbers = numbers, .rescale = {.scale = (float)numbers[0]}};
    for (int i = 0; i < 3; i++)
        self->layouts[i] = vector_layout(type_of(dtypes[i]), lengths[0]);
    if (op == MATMUL) {
        self->layouts[MATMUL_Y] = matrix_layout(dtypes[0], lengths[0], lengths[2]);
        self->layouts[MATMUL_A] = matrix_layout(dtypes[1], lengths[0], lengths[1]);
        self->layouts[MATMUL_B] = matrix_layout(dtypes[2], lengths[1], lengths[2]);
        self->layouts[MATMUL_B].is_free = weights;
    }
    if (primitive_create(&self->prepared, engine, threads, describe, self) != dnnl_success) {
        free(self);
        return NULL;
    }
    if (weights)
        pack_weights(self, weights);
    self->scratch = aligned_alloc(64, (size_t)self->prepared.scratch_bytes + 64);
    return self;
}

int bare_run(const bare *self, void *out, const void *a, const void *b) {
    layout scale = vector_layout(dnnl_f32, 1);
    const argument arguments[] = {
        {self->op == CLIP_GRAD ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, &self->layouts[0], out},
        {DNNL_ARG_SRC, &self->layouts[1], a},
        {self->op == CLIP_GRAD ? DNNL_ARG_DIFF_DST : DNNL_ARG_WEIGHTS, &self->layouts[2],
         self->packed ? self->packed : b},
        {SCALE_ARGUMENT, &scale, ONEDNN_3 && self->op == REQUANTIZE ? &self->rescale.scale : NULL},
        {0},
    };
    return primitive_execute(&self->prepared, arguments, self->scratch);
}

const dnnl_version_t *bare_version(void) {
    return dnnl_version();
}
