/* Bare oneDNN for the benchmark: one primitive over whole tensors, on oneDNN's threads. A convolution's
 * operands and a product's constant weights are in the layouts that oneDNN chooses, and reordering them is
 * not timed. */
#include <stdlib.h>

#include "plugins/cpu_onednn/engine/weights.h"

/* In the order of KINDS in with_onednn.py. */
typedef enum kind {
    CLIP,
    CLIP_GRAD,
    REQUANTIZE,
    MATMUL,
    GELU,
    TANH,
    SIGMOID,
    SOFTMAX,
    LAYER_NORM,
    CONV
} kind;

/* The operands: the output, and then the call's inputs. An absent one is all zeros. */
enum { OUTPUT, SOURCE, WEIGHTS, BIAS, OPERANDS };
enum { MAX_AXES = 5, ALIGNMENT = 64 };

typedef struct operand {
    void *data;
    tn_dtype dtype;
    int32_t is_constant;
    int64_t rank, shape[MAX_AXES], strides[MAX_AXES];
} operand;

typedef struct bare {
    kind op;
    float numbers[2]; /* clip's min and max, requantize's scale, or conv's stride and pad. */
    memory_desc plain[OPERANDS], layouts[OPERANDS], scale_layout;
    argument arguments[OPERANDS + 1];
    primitive prepared;
    void *output, *scratch;
} bare;

/* NULL if oneDNN has no such primitive. */
TN_EXPORT bare *bare_create(kind op, const operand operands[OPERANDS], const float numbers[2], int threads);
TN_EXPORT int bare_run(const bare *self);

/* Brings the last result into the output that bare_create was given. */
TN_EXPORT int bare_fetch(const bare *self);
TN_EXPORT void bare_destroy(bare *self);
TN_EXPORT const dnnl_version_t *bare_version(void);

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    static const dnnl_alg_kind_t functions[] = {
        [GELU] = dnnl_eltwise_gelu_erf, [TANH] = dnnl_eltwise_tanh, [SIGMOID] = dnnl_eltwise_logistic};
    const bare *self = untyped;
    const memory_desc *x = &self->layouts[SOURCE];
    const float *numbers = self->numbers;

    switch (self->op) {
    case CLIP:
        return compat_clip(setup, x, numbers[0], numbers[1], descriptor);
    case CLIP_GRAD:
        return compat_clip_backward(setup, x, numbers[0], numbers[1], descriptor);
    case REQUANTIZE:
        return compat_reorder(setup, x, &self->layouts[OUTPUT], (rescaling){.scale = numbers[0]}, descriptor);
    case MATMUL:
        return compat_matmul(setup, self->layouts, descriptor);
    case SOFTMAX:
        return compat_softmax(setup, x, descriptor);
    case LAYER_NORM:
        return compat_layer_normalization(setup, x, 1e-5f, true, descriptor);
    case CONV: {
        int64_t stride = (int64_t)numbers[0], pad = (int64_t)numbers[1];
        window_placement windows = {.strides = {stride, stride}, .pads = {pad, pad}};
        return compat_conv(setup, self->layouts, &windows, descriptor);
    }
    default:
        return compat_eltwise(setup, x, (eltwise_function){.kind = functions[self->op]}, descriptor);
    }
}

static int argument_id(kind op, int index) {
    static const int usual[OPERANDS] = {DNNL_ARG_DST, DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS};
    static const int of_gradient[OPERANDS] = {DNNL_ARG_DIFF_SRC, DNNL_ARG_SRC, DNNL_ARG_DIFF_DST};
    static const int of_norm[OPERANDS] = {DNNL_ARG_DST, DNNL_ARG_SRC, DNNL_ARG_SCALE, DNNL_ARG_SHIFT};
    if (op == CLIP_GRAD)
        return of_gradient[index];
    return op == LAYER_NORM ? of_norm[index] : usual[index];
}

static void add_operand(bare *self, int index, const operand *given) {
    memory_desc *plain = &self->plain[index];
    *plain = (memory_desc){.type = type_of(given->dtype), .rank = (int)given->rank};
    memcpy(plain->shape, given->shape, sizeof given->shape);
    memcpy(plain->strides, given->strides, sizeof given->strides);

    self->layouts[index] = *plain;
    self->layouts[index].is_free =
        (self->op == CONV && index != BIAS) || (self->op == MATMUL && index == WEIGHTS && given->is_constant);
    self->arguments[index] = (argument){argument_id(self->op, index), &self->layouts[index], given->data};
}

static void move_to_chosen_layout(bare *self, int index) {
    static const dnnl_query_t roles[] = {
        [OUTPUT] = dnnl_query_dst_md, [SOURCE] = dnnl_query_src_md, [WEIGHTS] = dnnl_query_weights_md};
    argument plain = {.tensor = &self->plain[index], .data = self->arguments[index].data};
    int64_t bytes = whole_cache_lines(compat_chosen_bytes(self->prepared.handle, roles[index]));

    self->layouts[index] = chosen_layout(&self->prepared, roles[index]);
    self->arguments[index].data = aligned_alloc(ALIGNMENT, (size_t)bytes);
    if (reorder(self->prepared.engine, plain, self->arguments[index]) != dnnl_success)
        abort();
}

bare *bare_create(kind op, const operand operands[OPERANDS], const float numbers[2], int threads) {
    static dnnl_engine_t engine;
    bare *self = calloc(1, sizeof *self);
    if (!self || (!engine && dnnl_engine_create(&engine, dnnl_cpu, 0) != dnnl_success))
        abort();

    *self = (bare){.op = op, .numbers = {numbers[0], numbers[1]}, .output = operands[OUTPUT].data};
    for (int i = 0; i < OPERANDS && operands[i].data; i++)
        add_operand(self, i, &operands[i]);

    /* oneDNN 3 takes a reorder's scale when it runs. */
    self->scale_layout = vector_layout(dnnl_f32, 1);
    if (ONEDNN_3 && op == REQUANTIZE)
        self->arguments[WEIGHTS] = (argument){SCALE_ARGUMENT, &self->scale_layout, self->numbers};

    if (primitive_create(&self->prepared, engine, threads, describe, self) != dnnl_success) {
        free(self);
        return NULL;
    }
    for (int i = 0; i < BIAS; i++)
        if (self->layouts[i].is_free)
            move_to_chosen_layout(self, i);
    self->scratch = aligned_alloc(ALIGNMENT, (size_t)self->prepared.scratch_bytes + ALIGNMENT);
    return self;
}

int bare_run(const bare *self) {
    return primitive_execute(&self->prepared, self->arguments, self->scratch);
}

int bare_fetch(const bare *self) {
    if (self->op != CONV)
        return dnnl_success;
    argument plain = {.tensor = &self->plain[OUTPUT], .data = self->output};
    return reorder(self->prepared.engine, self->arguments[OUTPUT], plain);
}

void bare_destroy(bare *self) {
    for (int i = 0; i < OPERANDS; i++)
        if (self->layouts[i].like)
            free((void *)self->arguments[i].data);
    primitive_destroy(&self->prepared);
    free(self->scratch);
    free(self);
}

const dnnl_version_t *bare_version(void) {
    return dnnl_version();
}
