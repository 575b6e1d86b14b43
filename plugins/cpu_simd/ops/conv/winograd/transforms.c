/* The three transforms. Each is one along an axis, applied to the columns and then to the rows.
 *
 * They evaluate polynomials at 0, infinity and the points +-p: for m = 2 at +-1, and for m = 4 at +-NEAR and
 * +-FAR. With Z(t) the polynomial whose zeros are the finite points, and each power t^i standing for element
 * i:
 *
 *   input:    v(p) = Z(t) / (t - p)                       v(infinity) = Z(t)
 *   filters:  u(p) = (w0 + w1 p + w2 p^2) / Z'(p)         u(infinity) = w2
 *   output:   y[i] = the sum over p of p^i m(p), and for the last i also m(infinity)
 *
 * The points are stored in the order 0, +NEAR, -NEAR, +FAR, -FAR, infinity. */
#include "../../../engine/vec_convert.h"
#include "winograd.h"

/* These give half the error of the usual 1 and 2, and their low powers are exact in f32. */
#define NEAR 0.625F
#define FAR 1.5F

typedef vf32 tile_line[MAX_TILE_INPUT];

/* sum + factor x */
ALWAYS_INLINE vf32 plus_times(vf32 sum, float factor, vf32 x) {
    return madd_f32(SPLAT(vf32, factor), x, sum);
}

/* ---- Along one axis ---- */

ALWAYS_INLINE void transform_input_line(int m, const tile_line x, tile_line v) {
    if (m == 2) {
        v[0] = x[2] - x[0];
        v[1] = x[2] + x[1];
        v[2] = x[2] - x[1];
        v[3] = x[3] - x[1];
        return;
    }

    /* The product with t^2 - FAR^2, from each element on. */
    vf32 without_far[MAX_TILE];
    UNROLLED for (int i = 0; i < MAX_TILE; i++) {
        without_far[i] = plus_times(x[i + 2], -FAR * FAR, x[i]);
    }
    v[0] = plus_times(without_far[2], -NEAR * NEAR, without_far[0]);
    v[1] = plus_times(without_far[2], NEAR, without_far[1]);
    v[2] = plus_times(without_far[2], -NEAR, without_far[1]);
    v[5] = plus_times(without_far[3], -NEAR * NEAR, without_far[1]);

    vf32 odd = plus_times(x[3], -NEAR * NEAR, x[1]);
    vf32 even = plus_times(x[4], -NEAR * NEAR, x[2]);
    v[3] = plus_times(even, FAR, odd);
    v[4] = plus_times(even, -FAR, odd);
}

/* u(+p) and u(-p). */
ALWAYS_INLINE void evaluate_pair(const tile_line w, float p, float slope, vf32 *pair) {
    vf32 even = plus_times(w[0], p * p, w[2]);
    pair[0] = plus_times(even, p, w[1]) * (1 / slope);
    pair[1] = plus_times(even, -p, w[1]) * (1 / slope);
}

ALWAYS_INLINE void transform_filter_line(int m, const tile_line w, tile_line u) {
    u[m + 1] = w[2];
    if (m == 2) {
        u[0] = -w[0];
        evaluate_pair(w, 1, 2, &u[1]);
        return;
    }

    const float gap = FAR * FAR - NEAR * NEAR;
    u[0] = w[0] * (1 / (NEAR * NEAR * FAR * FAR));
    evaluate_pair(w, NEAR, -2 * NEAR * NEAR * gap, &u[1]);
    evaluate_pair(w, FAR, 2 * FAR * FAR * gap, &u[3]);
}

ALWAYS_INLINE void transform_output_line(int m, const tile_line products, tile_line y) {
    vf32 near_even = products[1] + products[2];
    vf32 near_odd = products[1] - products[2];
    if (m == 2) {
        y[0] = products[0] + near_even;
        y[1] = products[3] + near_odd;
        return;
    }

    vf32 far_even = products[3] + products[4];
    vf32 far_odd = products[3] - products[4];
    y[0] = products[0] + near_even + far_even;
    y[1] = plus_times(near_odd * NEAR, FAR, far_odd);
    y[2] = plus_times(near_even * (NEAR * NEAR), FAR * FAR, far_even);
    y[3] = plus_times(plus_times(products[5], NEAR * NEAR * NEAR, near_odd), FAR * FAR * FAR, far_odd);
}

/* ---- Along both axes, for one vector ---- */

typedef enum transform_kind { OF_INPUT, OF_FILTERS, OF_OUTPUT } transform_kind;

ALWAYS_INLINE void transform_line(transform_kind kind, int m, const tile_line from, tile_line to) {
    if (kind == OF_INPUT)
        transform_input_line(m, from, to);
    else if (kind == OF_FILTERS)
        transform_filter_line(m, from, to);
    else
        transform_output_line(m, from, to);
}

/* The second pass. `columns[j]` is the transformed column j. Element [i][j] of the result is stored at row i
 * of `target`, and j `column_stride` bytes on. */
ALWAYS_INLINE void transform_rows(transform_kind kind, int m, tile_line columns[], row_view target,
                                  int64_t column_stride) {
    const int from_side = kind == OF_FILTERS ? TAPS : (int)input_side(m);
    const int to_side = kind == OF_OUTPUT ? m : (int)input_side(m);
    UNROLLED for (int i = 0; i < to_side; i++) {
        tile_line row, results;
        UNROLLED for (int j = 0; j < from_side; j++) {
            row[j] = columns[j][i];
        }
        transform_line(kind, m, row, results);
        UNROLLED for (int j = 0; j < to_side; j++) {
            store(from_row(target, i).data + j * column_stride, (vu8)results[j]);
        }
    }
}

/* The points from `offset` bytes on, with a row for each row of the tile. */
ALWAYS_INLINE row_view rows_of_points(int m, row_view points, int64_t offset) {
    return (row_view){.data = points.data + offset, .stride = input_side(m) * points.stride};
}

ALWAYS_INLINE void transform_input(int m, const tile_pixels *pixels, row_view points) {
    const int n = (int)input_side(m);
    for (int64_t offset = 0; offset < pixels->channels * (int64_t)sizeof(float); offset += VECTOR_BYTES) {
        tile_line columns[MAX_TILE_INPUT];
        UNROLLED for (int j = 0; j < n; j++) {
            tile_line x;
            UNROLLED for (int i = 0; i < n; i++) {
                x[i] = (vf32)load(pixels->at[i * n + j] + offset);
            }
            transform_input_line(m, x, columns[j]);
        }
        transform_rows(OF_INPUT, m, columns, rows_of_points(m, points, offset), points.stride);
    }
}

ALWAYS_INLINE void transform_output(int m, const char *points, int64_t filters, row_view acc) {
    const int n = (int)input_side(m);
    for (int64_t offset = 0; offset < filters * (int64_t)sizeof(float); offset += VECTOR_BYTES) {
        tile_line columns[MAX_TILE_INPUT];
        UNROLLED for (int j = 0; j < n; j++) {
            tile_line products;
            UNROLLED for (int i = 0; i < n; i++) {
                products[i] = (vf32)load(points + (int64_t)(i * n + j) * NR_BYTES + offset);
            }
            transform_output_line(m, products, columns[j]);
        }
        transform_rows(OF_OUTPUT, m, columns, (row_view){.data = acc.data + offset, .stride = acc.stride},
                       NR_BYTES);
    }
}

ALWAYS_INLINE bool transform_filters(int m, row_view taps, tn_dtype dtype, row_view points) {
    vi32 is_huge = {0};
    tile_line columns[TAPS];
    UNROLLED for (int j = 0; j < TAPS; j++) {
        tile_line w;
        UNROLLED for (int i = 0; i < TAPS; i++) {
            w[i] = load_as_f32(from_row(taps, i * TAPS + j).data, dtype);
            is_huge |= ~((w[i] <= MAX_NORM) & (w[i] >= -MAX_NORM));
        }
        transform_filter_line(m, w, columns[j]);
    }
    transform_rows(OF_FILTERS, m, columns, rows_of_points(m, points, 0), points.stride);
    return !any_bit((vu8)is_huge);
}

#define DEFINE_TRANSFORMS(m)                                                                                 \
    static void input_##m(const tile_pixels *pixels, row_view points) {                                      \
        transform_input(m, pixels, points);                                                                  \
    }                                                                                                        \
    static void output_##m(const char *points, int64_t filters, row_view acc) {                              \
        transform_output(m, points, filters, acc);                                                           \
    }                                                                                                        \
    static bool filters_##m(row_view taps, tn_dtype dtype, row_view points) {                                \
        return transform_filters(m, taps, dtype, points);                                                    \
    }                                                                                                        \
    static const winograd_transforms transforms_##m = {input_##m, output_##m, filters_##m};
DEFINE_TRANSFORMS(2)
DEFINE_TRANSFORMS(4)

const winograd_transforms *transforms_for(int64_t m) {
    return m == MAX_TILE ? &transforms_4 : &transforms_2;
}
