#include "matmul_odd_tail.h"

#include <tenon/kernel/convert.h>

static float element_of_a(const tn_product *axes, const output_tile *tile, int64_t row, int64_t k) {
    return (float)tn_load_float(tile->a + row * axes->a.row + k * axes->a.column, TN_BF16);
}

static float element_of_b(const tn_product *axes, const output_tile *tile, int64_t k, int64_t column) {
    return (float)tn_load_float(tile->b + k * axes->b.row + column * axes->b.column, TN_BF16);
}

static void recompute_if_nan(const tn_product *axes, const output_tile *tile, int64_t row, int64_t column) {
    char *y = tile->y + row * axes->y.row + column * axes->y.column;
    if (!isnan(tn_load_float(y, TN_BF16)))
        return;

    float acc = 0;
    for (int64_t k = 0; k < axes->k; k++)
        acc += element_of_a(axes, tile, row, k) * element_of_b(axes, tile, k, column);
    tn_store_float(y, TN_BF16, acc);
}

void fix_infinite_tails(const tn_product *axes, const output_tile *tile) {
    const int64_t last = axes->k - 1;
    for (int64_t row = 0; row < tile->rows; row++)
        if (isinf(element_of_a(axes, tile, row, last)))
            for (int64_t column = 0; column < tile->columns; column++)
                recompute_if_nan(axes, tile, row, column);

    for (int64_t column = 0; column < tile->columns; column++)
        if (isinf(element_of_b(axes, tile, last, column)))
            for (int64_t row = 0; row < tile->rows; row++)
                recompute_if_nan(axes, tile, row, column);
}
