#include "matmul_weights.h"

#include "../engine/weights.h"
#include "matmul_zero_points.h"

enum { PANEL_COLUMNS = 256, TYPICAL_ROWS = 128 };

static dnnl_status_t describe(primitive_setup setup, const void *layouts, dnnl_primitive_desc_t *descriptor) {
    return compat_matmul(setup, layouts, descriptor);
}

static dnnl_status_t create_typical(primitive *typical, dnnl_engine_t engine,
                                    const memory_desc whole[MATMUL_OPERANDS], int64_t columns) {
    int64_t k = whole[MATMUL_B].shape[0];
    const memory_desc layouts[MATMUL_OPERANDS] = {
        [MATMUL_Y] = {.type = whole[MATMUL_Y].type,
                      .rank = 2,
                      .shape = {TYPICAL_ROWS, columns},
                      .strides = {columns, 1}},
        [MATMUL_A] = {.type = whole[MATMUL_A].type, .rank = 2, .shape = {TYPICAL_ROWS, k}, .strides = {k, 1}},
        [MATMUL_B] = {.type = whole[MATMUL_B].type, .rank = 2, .shape = {k, columns}, .is_free = true},
    };
    return primitive_create(typical, engine, 1, describe, layouts);
}

dnnl_status_t weights_describe(packed_weights *weights, dnnl_engine_t engine,
                               const memory_desc whole[MATMUL_OPERANDS]) {
    int64_t columns = whole[MATMUL_B].shape[1];
    weights->plain = whole[MATMUL_B];
    weights->panels = split_into_panels(columns, PANEL_COLUMNS);

    const int64_t widths[] = {weights->panels.length, weights->panels.last_length};
    for (int is_short = 0; is_short < distinct_lengths(weights->panels); is_short++) {
        dnnl_status_t status = create_typical(&weights->typical[is_short], engine, whole, widths[is_short]);
        memory_desc plain = weights->plain;
        plain.shape[1] = widths[is_short];
        THEN(status, check_reorder(&weights->typical[is_short], &plain));
        if (status != dnnl_success)
            return status;

        int64_t bytes = weights_bytes(&weights->typical[is_short]);
        if (bytes > weights->panel_bytes)
            weights->panel_bytes = bytes;
    }

    weights->bytes = weights->sums_offset = weights->panels.count * weights->panel_bytes;
    if (weights->plain.type == dnnl_s8)
        weights->bytes += columns * (int64_t)sizeof(uint32_t);
    return dnnl_success;
}

void weights_destroy(packed_weights *weights) {
    primitive_destroy(&weights->typical[0]);
    primitive_destroy(&weights->typical[1]);
}

dnnl_status_t weights_pack(const packed_weights *weights, const tn_tensor *b, char *form) {
    const axis_split *panels = &weights->panels;
    const memory_desc *whole = &weights->plain;
    dnnl_status_t status = dnnl_success;
    for (int64_t panel = 0; panel < panels->count; panel++) {
        memory_desc plain = *whole;
        plain.shape[1] = panel + 1 < panels->count ? panels->length : panels->last_length;
        const char *source =
            (const char *)b->data + panel * panels->length * whole->strides[1] * tn_dtype_size(b->dtype);
        const primitive *user = &weights->typical[plain.shape[1] < panels->length];
        THEN(status, reorder_weights(user, &plain, source, form + panel * weights->panel_bytes));
    }

    if (b->dtype == TN_I8)
        sum_columns(b->data, (tn_matrix_strides){.row = whole->strides[0], .column = whole->strides[1]},
                    whole->shape[0], whole->shape[1], (uint32_t *)(form + weights->sums_offset));
    return status;
}
