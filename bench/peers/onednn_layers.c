/* Bare oneDNN for the benchmark's rows of models: one f32 primitive on oneDNN's own threads, with its
 * operands in the layouts that it chooses. Reordering them is not timed. */
#include <stdlib.h>

#include "plugins/cpu_onednn/engine/weights.h"

typedef enum kind { GELU, TANH, SIGMOID, SOFTMAX, LAYER_NORMALIZATION, CONV } kind;

/* In the order of WINDOW_OPERANDS, where a scale stands for the weights. A rank of 0 is none. */
typedef struct operand {
    void *data;
    int64_t rank, shape[5], strides[5];
} operand;

typedef struct bare_layer {
    kind op;
    window_placement windows;
    layout plain[WINDOW_OPERANDS], layouts[WINDOW_OPERANDS];
    argument arguments[WINDOW_OPERANDS + 1];
    primitive prepared;
    void *y, *scratch;
} bare_layer;

TN_EXPORT bare_layer *layer_create(kind op, const operand operands[WINDOW_OPERANDS], int stride, int pad,
                                   int threads);
TN_EXPORT int layer_run(const bare_layer *self);

/* Brings the last result into the output that layer_create was given. */
TN_EXPORT int layer_fetch(const bare_layer *self);
TN_EXPORT void layer_destroy(bare_layer *self);

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    static const dnnl_alg_kind_t functions[] = {
        [GELU] = dnnl_eltwise_gelu_erf, [TANH] = dnnl_eltwise_tanh, [SIGMOID] = dnnl_eltwise_logistic};
    const bare_layer *self = untyped;
    const layout *x = &self->layouts[WINDOW_X];
    switch (self->op) {
    case CONV:
        return compat_conv(setup, self->layouts, &self->windows, descriptor);
    case SOFTMAX:
        return compat_softmax(setup, x, descriptor);
    case LAYER_NORMALIZATION:
        return compat_layer_normalization(setup, x, 1e-5f, true, descriptor);
    default:
        return compat_eltwise(setup, x, (eltwise_function){.kind = functions[self->op]}, descriptor);
    }
}

static layout layout_of(const operand *given) {
    layout plain = {.type = dnnl_f32, .rank = (int)given->rank};
    memcpy(plain.shape, given->shape, sizeof given->shape);
    memcpy(plain.strides, given->strides, sizeof given->strides);
    return plain;
}

static void move_to_chosen_layout(bare_layer *self, int index) {
    static const dnnl_query_t roles[] = {
        [WINDOW_Y] = dnnl_query_dst_md, [WINDOW_X] = dnnl_query_src_md, [WINDOW_W] = dnnl_query_weights_md};
    argument plain = {.tensor = &self->plain[index], .data = self->arguments[index].data};
    self->layouts[index] = chosen_layout(&self->prepared, roles[index]);
    self->arguments[index].data =
        aligned_alloc(64, (size_t)compat_chosen_bytes(self->prepared.handle, roles[index]) + 64);
    if (reorder(self->prepared.engine, plain, self->arguments[index]) != dnnl_success)
        abort();
}

bare_layer *layer_create(kind op, const operand operands[WINDOW_OPERANDS], int stride, int pad, int threads) {
    static dnnl_engine_t engine;
    bare_layer *self = calloc(1, sizeof *self);
    if (!self || (!engine && dnnl_engine_create(&engine, dnnl_cpu, 0) != dnnl_success))
        abort();
    *self = (bare_layer){
        .op = op, .windows = {.strides = {stride, stride}, .pads = {pad, pad}}, .y = operands[WINDOW_Y].data};
    const int ids[] = {DNNL_ARG_DST, DNNL_ARG_SRC, op == CONV ? DNNL_ARG_WEIGHTS : DNNL_ARG_SCALE,
                       op == CONV ? DNNL_ARG_BIAS : DNNL_ARG_SHIFT};
    for (int i = 0; i < WINDOW_OPERANDS; i++) {
        self->layouts[i] = self->plain[i] = layout_of(&operands[i]);
        self->layouts[i].is_free = op == CONV && i != WINDOW_BIAS;
        self->arguments[i] = (argument){.id = ids[i], .tensor = &self->layouts[i], .data = operands[i].data};
    }
    if (primitive_create(&self->prepared, engine, threads, describe, self) != dnnl_success)
        abort();
    for (int i = 0; i < WINDOW_OPERANDS; i++)
        if (self->layouts[i].is_free)
            move_to_chosen_layout(self, i);
    self->scratch = aligned_alloc(64, (size_t)self->prepared.scratch_bytes + 64);
    return self;
}

int layer_run(const bare_layer *self) {
    return primitive_execute(&self->prepared, self->arguments, self->scratch);
}

int layer_fetch(const bare_layer *self) {
    if (self->op != CONV)
        return dnnl_success;
    return reorder(self->prepared.engine, self->arguments[WINDOW_Y],
                   (argument){.tensor = &self->plain[WINDOW_Y], .data = self->y});
}

void layer_destroy(bare_layer *self) {
    for (int i = 0; i < WINDOW_OPERANDS; i++)
        if (self->layouts[i].like)
            free((void *)self->arguments[i].data);
    primitive_destroy(&self->prepared);
    free(self->scratch);
    free(self);
}
