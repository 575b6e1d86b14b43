/* The epilogue's kernels: y = activation(acc + bias + residual_before) multiplier + residual_after, without
 * the terms that are absent. */
#include "epilogue.h"
#include "real_math.h"

ALWAYS_INLINE vreal add_optional(vreal value, const char *terms, int64_t offset, int64_t lanes) {
    return terms ? value + load_lanes(terms + offset, lanes) : value;
}

ALWAYS_INLINE void apply_to_vector(int activation, const epilogue_rows *row, int64_t column, int64_t lanes) {
    int64_t offset = column * REAL_SIZE;
    vreal value = load_lanes(row->acc.data + offset, lanes);
    if (row->bias_is_per_row)
        value += *(const real *)row->bias.data;
    else
        value = add_optional(value, row->bias.data, offset, lanes);

    value = activate(activation, add_optional(value, row->residual_before.data, offset, lanes));
    if (activation == TN_ACTIVATION_CLIP)
        value = vmin(vsplat(row->clip_max), vmax(vsplat(row->clip_min), value));
    if (row->multiplier.data)
        value *= load_lanes(row->multiplier.data + offset, lanes);
    store_lanes(row->y.data + offset, add_optional(value, row->residual_after.data, offset, lanes), lanes);
}

ALWAYS_INLINE void next_row(row_view *operand) {
    if (operand->data)
        operand->data += operand->stride;
}

ALWAYS_INLINE void apply_to_rows(int activation, const epilogue_rows *args) {
    for (epilogue_rows row = *args; row.rows > 0; row.rows--) {
        int64_t column = 0;
#pragma GCC unroll 2
        for (; column + LANES <= row.columns; column += LANES)
            apply_to_vector(activation, &row, column, LANES);
        if (column < row.columns)
            apply_to_vector(activation, &row, column, row.columns - column);

        next_row(&row.acc);
        next_row(&row.y);
        next_row(&row.bias);
        next_row(&row.multiplier);
        next_row(&row.residual_before);
        next_row(&row.residual_after);
    }
}

#define EACH_ACTIVATION(each)                                                                                \
    each(NONE) each(RELU) each(GELU) each(GELU_TANH) each(SILU) each(HARD_SWISH) each(CLIP)

#define DEFINE(name)                                                                                         \
    static void epilogue_##name(const epilogue_rows *args) {                                                 \
        apply_to_rows(TN_ACTIVATION_##name, args);                                                           \
    }
EACH_ACTIVATION(DEFINE)

#define LIST(name) [TN_ACTIVATION_##name] = epilogue_##name,
const epilogue_kernels PER_REAL(epilogues) = {.by_activation = {EACH_ACTIVATION(LIST)}};
