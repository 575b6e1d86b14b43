/* The part of compat.h for conv, the pools, softmax and layer_normalization. */
#include "descriptors.h"

dnnl_status_t compat_conv(primitive_setup setup, const memory_desc operands[WINDOW_OPERANDS],
                          const window_placement *windows, dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t mds[WINDOW_OPERANDS] = {0};
    dnnl_status_t status = dnnl_primitive_attr_set_fpmath_mode(setup.attributes, dnnl_fpmath_mode_strict);
    for (int i = 0; i < WINDOW_OPERANDS; i++)
        if (operands[i].rank > 0)
            THEN(status, md_create(&mds[i], &operands[i]));
#if ONEDNN_3
    THEN(status, dnnl_convolution_forward_primitive_desc_create(
                     descriptor, setup.engine, dnnl_forward_inference, dnnl_convolution_direct, mds[WINDOW_X],
                     mds[WINDOW_W], mds[WINDOW_BIAS], mds[WINDOW_Y], windows->strides, windows->gaps,
                     windows->pads, windows->pads, setup.attributes));
#else
    dnnl_convolution_desc_t operation;
    THEN(status, dnnl_dilated_convolution_forward_desc_init(
                     &operation, dnnl_forward_inference, dnnl_convolution_direct, &mds[WINDOW_X],
                     &mds[WINDOW_W], &mds[WINDOW_BIAS], &mds[WINDOW_Y], windows->strides, windows->gaps,
                     windows->pads, windows->pads));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif

    for (int i = 0; i < WINDOW_OPERANDS; i++)
        md_destroy(mds[i]);
    return status;
}

dnnl_status_t compat_pool(primitive_setup setup, dnnl_alg_kind_t kind,
                          const memory_desc operands[WINDOW_OPERANDS], const window_placement *windows,
                          dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t x_md = {0};
    dnnl_memory_desc_t y_md = {0};
    dnnl_status_t status = md_create(&x_md, &operands[WINDOW_X]);
    THEN(status, md_create(&y_md, &operands[WINDOW_Y]));
#if ONEDNN_3
    THEN(status, dnnl_pooling_forward_primitive_desc_create(
                     descriptor, setup.engine, dnnl_forward_inference, kind, x_md, y_md, windows->strides,
                     windows->kernel, windows->gaps, windows->pads, windows->pads, setup.attributes));
#else
    dnnl_pooling_v2_desc_t operation;
    THEN(status, dnnl_pooling_v2_forward_desc_init(&operation, dnnl_forward_inference, kind, &x_md, &y_md,
                                                   windows->strides, windows->kernel, windows->gaps,
                                                   windows->pads, windows->pads));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif

    md_destroy(x_md);
    md_destroy(y_md);
    return status;
}

dnnl_status_t compat_softmax(primitive_setup setup, const memory_desc *rows,
                             dnnl_primitive_desc_t *descriptor) {
    dnnl_memory_desc_t rows_md = {0};
    dnnl_status_t status = md_create(&rows_md, rows);
#if ONEDNN_3
    THEN(status, dnnl_softmax_forward_primitive_desc_create(descriptor, setup.engine, dnnl_forward_inference,
                                                            dnnl_softmax_accurate, rows_md, rows_md, 1,
                                                            setup.attributes));
#else
    dnnl_softmax_desc_t operation;
    THEN(status, dnnl_softmax_forward_desc_init(&operation, dnnl_forward_inference, &rows_md, 1));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif

    md_destroy(rows_md);
    return status;
}

dnnl_status_t compat_layer_normalization(primitive_setup setup, const memory_desc *rows, float epsilon,
                                         bool has_bias, dnnl_primitive_desc_t *descriptor) {
    unsigned flags = has_bias ? dnnl_use_scale | dnnl_use_shift : dnnl_use_scale;
    dnnl_memory_desc_t rows_md = {0};
    dnnl_status_t status = md_create(&rows_md, rows);
#if ONEDNN_3
    THEN(status, dnnl_layer_normalization_forward_primitive_desc_create(
                     descriptor, setup.engine, dnnl_forward_inference, rows_md, rows_md, NULL, epsilon, flags,
                     setup.attributes));
#else
    dnnl_layer_normalization_desc_t operation;
    THEN(status, dnnl_layer_normalization_forward_desc_init(&operation, dnnl_forward_inference, &rows_md,
                                                            NULL, epsilon, flags));
    THEN(status, dnnl_primitive_desc_create(descriptor, &operation, setup.attributes, setup.engine, NULL));
#endif

    md_destroy(rows_md);
    return status;
}
