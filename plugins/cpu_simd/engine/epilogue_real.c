/* The epilogue's kernels: y = activation(acc + bias + residual_before) multiplier + residual_after, without
 * the terms that are absent. */
#include "epilogue.h"
#include "real_math.h"

/* The usual sets of terms have loops of their own, which test for none. */
typedef enum term_set { ANY_TERMS, BIAS_ONLY, BIAS_AND_RESIDUAL_BEFORE } term_set;

ALWAYS_INLINE vreal add_optional(vreal value, const char *terms, int64_t offset, int64_t lanes) {
    return terms ? value + load_lanes(terms + offset, lanes) : value;
}

ALWAYS_INLINE vreal add_first_terms(term_set terms, const epilogue_rows *row, int64_t offset, int64_t lanes) {
    vreal value = load_lanes(row->acc.data + offset, lanes);
    if (terms != ANY_TERMS) {
        value += load_lanes(row->bias.data + offset, lanes);
        return terms == BIAS_ONLY ? value : value + load_lanes(row->residual_before.data + offset, lanes);
    }

    if (row->bias_is_per_row)
        value += *(const real *)row->bias.data;
    else
        value = add_optional(value, row->bias.data, offset, lanes);
    return add_optional(value, row->residual_before.data, offset, lanes);
}

ALWAYS_INLINE void apply_to_vector(int activation, term_set terms, const epilogue_rows *row, int64_t column,
                                   int64_t lanes) {
    int64_t offset = column * REAL_SIZE;
    vreal value = activate(activation, add_first_terms(terms, row, offset, lanes));
    if (activation == TN_ACTIVATION_CLIP)
        value = vmin(vsplat(row->clip_max), vmax(vsplat(row->clip_min), value));

    if (terms == ANY_TERMS) {
        if (row->multiplier.data)
            value *= load_lanes(row->multiplier.data + offset, lanes);
        value = add_optional(value, row->residual_after.data, offset, lanes);
    }
    store_lanes(row->y.data + offset, value, lanes);
}

ALWAYS_INLINE void next_row(row_view *operand) {
    if (operand->data)
        operand->data += operand->stride;
}

ALWAYS_INLINE void apply_to_rows(int activation, term_set terms, const epilogue_rows *args) {
    for (epilogue_rows row = *args; row.rows > 0; row.rows--) {
        int64_t column = 0;
#pragma GCC unroll 2
        for (; column + LANES <= row.columns; column += LANES)
            apply_to_vector(activation, terms, &row, column, LANES);
        if (column < row.columns)
            apply_to_vector(activation, terms, &row, column, row.columns - column);

        row.acc = from_row(row.acc, 1);
        row.y = from_row(row.y, 1);
        next_row(&row.bias);
        next_row(&row.multiplier);
        next_row(&row.residual_before);
        next_row(&row.residual_after);
    }
}

/* Beside an exp, the tests cost little. */
ALWAYS_INLINE void apply_with_terms(int activation, const epilogue_rows *args) {
    bool is_cheap = activation <= TN_ACTIVATION_RELU || activation >= TN_ACTIVATION_HARD_SWISH;
    bool is_usual = REAL_SIZE == sizeof(float) && is_cheap && args->bias.data && !args->bias_is_per_row &&
                    !args->multiplier.data && !args->residual_after.data;
    if (!is_usual)
        apply_to_rows(activation, ANY_TERMS, args);
    else if (args->residual_before.data)
        apply_to_rows(activation, BIAS_AND_RESIDUAL_BEFORE, args);
    else
        apply_to_rows(activation, BIAS_ONLY, args);
}

#define EACH_ACTIVATION(each)                                                                                \
    each(NONE) each(RELU) each(GELU) each(GELU_TANH) each(SILU) each(HARD_SWISH) each(CLIP)

#define DEFINE(name)                                                                                         \
    static void epilogue_##name(const epilogue_rows *args) {                                                 \
        apply_with_terms(TN_ACTIVATION_##name, args);                                                        \
    }
EACH_ACTIVATION(DEFINE)

#define LIST(name) [TN_ACTIVATION_##name] = epilogue_##name,
const epilogue_kernels PER_REAL(epilogues) = {.by_activation = {EACH_ACTIVATION(LIST)}};
