/* The part of compat.h for elementwise primitives, reorders and matmul. */
#include "descriptors.h"

static dnnl_status_t eltwise_forward(primitive_setup setup, const memory_desc *data, dnnl_prop_kind_t kind,
                                     eltwise_function function, dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t data_md = {0};
    dnnl_status_t status = md_create(&data_md, data);
#if ONEDNN_3
    THEN(status, dnnl_eltwise_forward_primitive_desc_create(descriptor, setup.engine, kind, function.kind,
                                                            data_md, data_md, function.alpha, function.beta,
                                                            setup.attributes));
#else
    dnnl_eltwise_desc_t operation;
    THEN(status, dnnl_eltwise_forward_desc_init(&operation, kind, function.kind, &data_md, function.alpha,
                                                function.beta));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif
    md_destroy(data_md);
    return status;
}

dnnl_status_t compat_eltwise(primitive_setup setup, const memory_desc *data, eltwise_function function,
                             dnnl_primitive_desc_t *descriptor) {
    return eltwise_forward(setup, data, dnnl_forward_inference, function, descriptor);
}

/* Unlike dnnl_eltwise_clip, clip_v2 has a gradient of zero at both bounds. */
static eltwise_function clipping(float low, float high) {
    return (eltwise_function){.kind = dnnl_eltwise_clip_v2, .alpha = low, .beta = high};
}

dnnl_status_t compat_clip(primitive_setup setup, const memory_desc *data, float low, float high,
                          dnnl_primitive_desc_t *descriptor) {
    return compat_eltwise(setup, data, clipping(low, high), descriptor);
}

dnnl_status_t compat_clip_backward(primitive_setup setup, const memory_desc *data, float low, float high,
                                   dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t data_md = {0};
    dnnl_primitive_desc_t forward = NULL;
    dnnl_status_t status = md_create(&data_md, data);
    THEN(status, eltwise_forward(setup, data, dnnl_forward_training, clipping(low, high), &forward));
#if ONEDNN_3
    THEN(status,
         dnnl_eltwise_backward_primitive_desc_create(descriptor, setup.engine, dnnl_eltwise_clip_v2, data_md,
                                                     data_md, data_md, low, high, forward, setup.attributes));
#else
    dnnl_eltwise_desc_t operation;
    THEN(status,
         dnnl_eltwise_backward_desc_init(&operation, dnnl_eltwise_clip_v2, &data_md, &data_md, low, high));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, forward));
#endif

    dnnl_primitive_desc_destroy(forward);

    md_destroy(data_md);
    return status;
}

static dnnl_status_t expect_zero_point(primitive_setup setup, int argument, int32_t zero_point) {
    if (zero_point == 0)
        return dnnl_success;
#if ONEDNN_3
    return dnnl_primitive_attr_set_zero_points_mask(setup.attributes, argument, 0);
#else
    return dnnl_primitive_attr_set_zero_points(setup.attributes, argument, 1, 0, &DNNL_RUNTIME_S32_VAL);
#endif
}

dnnl_status_t compat_copy(primitive_setup setup, const memory_desc *source, const memory_desc *target,
                          dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t source_md = {0};
    dnnl_memory_desc_t target_md = {0};
    dnnl_status_t status = md_create(&source_md, source);
    THEN(status, md_create(&target_md, target));
    THEN(status, dnnl_reorder_primitive_desc_create(descriptor, MD_ARGUMENT(source_md), setup.engine,
                                                    MD_ARGUMENT(target_md), setup.engine, setup.attributes));

    md_destroy(source_md);
    md_destroy(target_md);
    return status;
}

dnnl_status_t compat_reorder(primitive_setup setup, const memory_desc *source, const memory_desc *target,
                             rescaling rescale, dnnl_primitive_desc_t *descriptor) {
#if ONEDNN_3
    dnnl_status_t status = dnnl_primitive_attr_set_scales_mask(setup.attributes, DNNL_ARG_SRC, 0);
#else
    dnnl_status_t status = dnnl_primitive_attr_set_output_scales(setup.attributes, 1, 0, &rescale.scale);
#endif
    THEN(status, expect_zero_point(setup, DNNL_ARG_SRC, rescale.zero_in));
    THEN(status, expect_zero_point(setup, DNNL_ARG_DST, rescale.zero_out));
    THEN(status, compat_copy(setup, source, target, descriptor));
    return status;
}

dnnl_status_t compat_matmul(primitive_setup setup, const memory_desc operands[MATMUL_OPERANDS],
                            dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t y_md = {0};
    dnnl_memory_desc_t a_md = {0};
    dnnl_memory_desc_t b_md = {0};
    dnnl_status_t status = md_create(&y_md, &operands[MATMUL_Y]);
    THEN(status, md_create(&a_md, &operands[MATMUL_A]));
    THEN(status, md_create(&b_md, &operands[MATMUL_B]));

    THEN(status, dnnl_primitive_attr_set_fpmath_mode(setup.attributes, dnnl_fpmath_mode_strict));
#if ONEDNN_3
    THEN(status, dnnl_matmul_primitive_desc_create(descriptor, setup.engine, a_md, b_md, NULL, y_md,
                                                   setup.attributes));
#else
    dnnl_matmul_desc_t operation;
    THEN(status, dnnl_matmul_desc_init(&operation, &a_md, &b_md, NULL, &y_md));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif

    md_destroy(y_md);
    md_destroy(a_md);
    md_destroy(b_md);
    return status;
}
