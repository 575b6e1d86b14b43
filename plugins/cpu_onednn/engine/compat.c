#include "compat.h"

typedef dnnl_memory_desc_t descriptor;

#if ONEDNN_3
#define USE(made) (made)
#define describe(made, of)                                                                                   \
    dnnl_memory_desc_create_with_strides(made, (of)->rank, (of)->shape, (of)->type, (of)->strides)
#define forget(made) dnnl_memory_desc_destroy(made)
#else
#define USE(made) (&(made))
#define describe(made, of)                                                                                   \
    dnnl_memory_desc_init_by_strides(made, (of)->rank, (of)->shape, (of)->type, (of)->strides)
#define forget(made) (void)(made)
#endif

/* clip_v2 is the one whose gradient is zero at both bounds. */
static dnnl_status_t clip_forward(recipe with, const form *data, dnnl_prop_kind_t kind, float low, float high,
                                  dnnl_primitive_desc_t *made) {
    descriptor layout = {0};
    dnnl_status_t status = describe(&layout, data);
#if ONEDNN_3
    THEN(status, dnnl_eltwise_forward_primitive_desc_create(made, with.engine, kind, dnnl_eltwise_clip_v2,
                                                            layout, layout, low, high, with.attributes));
#else
    dnnl_eltwise_desc_t operation;
    THEN(status, dnnl_eltwise_forward_desc_init(&operation, kind, dnnl_eltwise_clip_v2, &layout, low, high));
    THEN(status, dnnl_primitive_desc_create(made, &operation, with.attributes, with.engine, NULL));
#endif
    forget(layout);
    return status;
}

dnnl_status_t compat_clip(recipe with, const form *data, float low, float high, dnnl_primitive_desc_t *made) {
    return clip_forward(with, data, dnnl_forward_inference, low, high, made);
}

dnnl_status_t compat_clip_backward(recipe with, const form *data, float low, float high,
                                   dnnl_primitive_desc_t *made) {
    descriptor layout = {0};
    dnnl_primitive_desc_t forward = NULL;
    dnnl_status_t status = describe(&layout, data);
    THEN(status, clip_forward(with, data, dnnl_forward_training, low, high, &forward));
#if ONEDNN_3
    THEN(status,
         dnnl_eltwise_backward_primitive_desc_create(made, with.engine, dnnl_eltwise_clip_v2, layout, layout,
                                                     layout, low, high, forward, with.attributes));
#else
    dnnl_eltwise_desc_t operation;
    THEN(status,
         dnnl_eltwise_backward_desc_init(&operation, dnnl_eltwise_clip_v2, &layout, &layout, low, high));
    THEN(status, dnnl_primitive_desc_create(made, &operation, with.attributes, with.engine, forward));
#endif
    dnnl_primitive_desc_destroy(forward);
    forget(layout);
    return status;
}

static dnnl_status_t expect_zero_point(recipe with, int argument, int wanted) {
    if (!wanted)
        return dnnl_success;
#if ONEDNN_3
    return dnnl_primitive_attr_set_zero_points_mask(with.attributes, argument, 0);
#else
    return dnnl_primitive_attr_set_zero_points(with.attributes, argument, 1, 0, &DNNL_RUNTIME_S32_VAL);
#endif
}

dnnl_status_t compat_reorder(recipe with, const form *from, const form *to, rescaling by,
                             dnnl_primitive_desc_t *made) {
    descriptor source = {0}, target = {0};
    dnnl_status_t status = describe(&source, from);
    THEN(status, describe(&target, to));
#if ONEDNN_3
    THEN(status, dnnl_primitive_attr_set_scales_mask(with.attributes, DNNL_ARG_SRC, 0));
#else
    THEN(status, dnnl_primitive_attr_set_output_scales(with.attributes, 1, 0, &by.scale));
#endif
    THEN(status, expect_zero_point(with, DNNL_ARG_SRC, by.zero_in));
    THEN(status, expect_zero_point(with, DNNL_ARG_DST, by.zero_out));
    THEN(status, dnnl_reorder_primitive_desc_create(made, USE(source), with.engine, USE(target), with.engine,
                                                    with.attributes));
    forget(source);
    forget(target);
    return status;
}

dnnl_status_t compat_matmul(recipe with, const form operands[3], dnnl_primitive_desc_t *made) {
    descriptor y = {0}, a = {0}, b = {0};
    dnnl_status_t status = describe(&y, &operands[0]);
    THEN(status, describe(&a, &operands[1]));
    THEN(status, describe(&b, &operands[2]));

    THEN(status, dnnl_primitive_attr_set_fpmath_mode(with.attributes, dnnl_fpmath_mode_strict));
#if ONEDNN_3
    THEN(status, dnnl_matmul_primitive_desc_create(made, with.engine, a, b, NULL, y, with.attributes));
#else
    dnnl_matmul_desc_t operation;
    THEN(status, dnnl_matmul_desc_init(&operation, &a, &b, NULL, &y));
    THEN(status, dnnl_primitive_desc_create(made, &operation, with.attributes, with.engine, NULL));
#endif
    forget(y);
    forget(a);
    forget(b);
    return status;
}

dnnl_status_t compat_memory(dnnl_engine_t engine, const form *of, void *data, dnnl_memory_t *made) {
    descriptor layout = {0};
    dnnl_status_t status = describe(&layout, of);
    THEN(status, dnnl_memory_create(made, USE(layout), engine, data));
    forget(layout);
    return status;
}
