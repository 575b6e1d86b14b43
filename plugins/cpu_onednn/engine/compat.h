/* One interface over oneDNN 2.x and 3.x. In 3.x memory descriptors are handles, there are no operation
 * descriptors, and scales and zero points arrive at execution. */
#ifndef CPU_ONEDNN_COMPAT_H
#define CPU_ONEDNN_COMPAT_H

#include <dnnl.h>
#include <stdbool.h>

#define ONEDNN_3 (DNNL_VERSION_MAJOR >= 3)

/* Takes the next step only if all have succeeded so far. */
#define THEN(status, next)                                                                                   \
    do {                                                                                                     \
        if ((status) == dnnl_success)                                                                        \
            (status) = (next);                                                                               \
    } while (0)

/* What a memory descriptor is made from. Strides are in elements. Weights may have no strides, and lie as
 * oneDNN chooses. */
typedef struct memory_desc {
    dnnl_data_type_t type;
    int rank;
    dnnl_dims_t shape, strides;
    bool is_free; /* The primitive that is being made chooses the layout: oneDNN's format_tag_any. */

    /* If `like` is set, the layout is what that primitive has chosen for its operand `role`. */
    const_dnnl_primitive_t like;
    dnnl_query_t role;
} memory_desc;

/* What a primitive descriptor is made with. The attributes say that the caller supplies the scratchpad, so
 * that threads can share a primitive. */
typedef struct primitive_setup {
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attributes;
} primitive_setup;

typedef struct eltwise_function {
    dnnl_alg_kind_t kind;
    float alpha, beta;
} eltwise_function;

dnnl_status_t compat_eltwise(primitive_setup setup, const memory_desc *data, eltwise_function function,
                             dnnl_primitive_desc_t *descriptor);
dnnl_status_t compat_clip(primitive_setup setup, const memory_desc *data, float low, float high,
                          dnnl_primitive_desc_t *descriptor);
dnnl_status_t compat_clip_backward(primitive_setup setup, const memory_desc *data, float low, float high,
                                   dnnl_primitive_desc_t *descriptor);

/* (x - zero_in) * scale + zero_out. */
typedef struct rescaling {
    float scale;
    int32_t zero_in, zero_out;
} rescaling;

dnnl_status_t compat_reorder(primitive_setup setup, const memory_desc *source, const memory_desc *target,
                             rescaling rescale, dnnl_primitive_desc_t *descriptor);

/* A reorder that changes only the layout. */
dnnl_status_t compat_copy(primitive_setup setup, const memory_desc *source, const memory_desc *target,
                          dnnl_primitive_desc_t *descriptor);

/* The size of an operand, in the layout that a primitive has chosen for it. */
int64_t compat_chosen_bytes(const_dnnl_primitive_t primitive, dnnl_query_t role);

/* Tells apart the layouts that primitives choose for the same weights. */
uint64_t compat_weights_hash(const_dnnl_primitive_t primitive);

enum { MATMUL_Y, MATMUL_A, MATMUL_B, MATMUL_OPERANDS };

dnnl_status_t compat_matmul(primitive_setup setup, const memory_desc operands[MATMUL_OPERANDS],
                            dnnl_primitive_desc_t *descriptor);

/* For the height and the width. A gap is a dilation less 1. */
typedef struct window_placement {
    dnnl_dims_t kernel, strides, gaps, pads;
} window_placement;

enum { WINDOW_Y, WINDOW_X, WINDOW_W, WINDOW_BIAS, WINDOW_OPERANDS };

/* A bias of rank 0 means that there is no bias. */
dnnl_status_t compat_conv(primitive_setup setup, const memory_desc operands[WINDOW_OPERANDS],
                          const window_placement *windows, dnnl_primitive_desc_t *descriptor);
dnnl_status_t compat_pool(primitive_setup setup, dnnl_alg_kind_t kind,
                          const memory_desc operands[WINDOW_OPERANDS], const window_placement *windows,
                          dnnl_primitive_desc_t *descriptor);

/* Softmax and the norm work on the rows of a matrix. */
dnnl_status_t compat_softmax(primitive_setup setup, const memory_desc *rows,
                             dnnl_primitive_desc_t *descriptor);
dnnl_status_t compat_layer_normalization(primitive_setup setup, const memory_desc *rows, float epsilon,
                                         bool has_bias, dnnl_primitive_desc_t *descriptor);

/* Memory that wraps `data`. */
dnnl_status_t compat_memory(dnnl_engine_t engine, const memory_desc *tensor, void *data,
                            dnnl_memory_t *memory);

#if ONEDNN_3
#define SCALE_ARGUMENT (DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC)
#else
#define SCALE_ARGUMENT DNNL_ARG_ATTR_OUTPUT_SCALES
#endif

#endif
