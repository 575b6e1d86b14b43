#include "epilogue.h"
#include "real_math.h"

ALWAYS_INLINE vreal plus(vreal sum, const char *terms, int64_t offset, int64_t lanes) {
    return terms ? sum + load_lanes(terms + offset, lanes) : sum;
}

ALWAYS_INLINE void finish_vector(int activation, const ending_rows *row, int64_t column, int64_t lanes) {
    int64_t offset = column * REAL_SIZE;
    vreal sum = load_lanes(row->sums.data + offset, lanes);
    sum =
        row->bias_is_per_row ? sum + *(const real *)row->bias.data : plus(sum, row->bias.data, offset, lanes);
    vreal activated = activate(activation, plus(sum, row->before.data, offset, lanes));
    store_lanes(row->y.data + offset, plus(activated, row->after.data, offset, lanes), lanes);
}

ALWAYS_INLINE void step_down(row_view *operand) {
    if (operand->data)
        operand->data += operand->stride;
}

ALWAYS_INLINE void finish_rows(int activation, const ending_rows *work) {
    for (ending_rows row = *work; row.rows > 0; row.rows--) {
        int64_t column = 0;
#pragma GCC unroll 2
        for (; column + LANES <= row.columns; column += LANES)
            finish_vector(activation, &row, column, LANES);
        if (column < row.columns)
            finish_vector(activation, &row, column, row.columns - column);
        step_down(&row.sums);
        step_down(&row.y);
        step_down(&row.bias);
        step_down(&row.before);
        step_down(&row.after);
    }
}

#define DEFINE(name)                                                                                         \
    static void finish_##name(const ending_rows *work) {                                                     \
        finish_rows(TN_ACTIVATION_##name, work);                                                             \
    }
DEFINE(NONE)
DEFINE(RELU)
DEFINE(GELU)
DEFINE(GELU_TANH)

const ending_kernels PER_REAL(endings) = {{finish_NONE, finish_RELU, finish_GELU, finish_GELU_TANH}};
