/* One large matrix at a time, in double. Rows are contiguous, so transforms from the left are plain vector
 * loops. Those from the right would walk down columns: they are put off until the sweep ends, and then each
 * block of rows takes its whole chain of them in registers. */
#define REAL_BITS 64
#define IN_LANES 0
#include "solve.h"

enum { BLOCK_ROWS = 8 };

typedef VECTOR_OF(double, 16) vf64x2;

/* Rows start on a vector and end in zeros, so row operations cover whole vectors. There is room for the row
 * and the column past the last, which the final reflector of a sweep touches with a weight of zero. */
static int64_t pitch_for(int64_t n) {
    return (divide_up(n + 1, 8) | 1) * 8;
}

ALWAYS_INLINE vf64 *vectors(matrix h, int64_t row) {
    return (vf64 *)at(h, row, 0);
}

typedef struct range {
    int64_t first, end;
} range;

/* The vectors of a row that cover the columns from `first` to `last`. */
ALWAYS_INLINE range covering(matrix h, int64_t first, int64_t last) {
    return (range){.first = first * h.parts / LANES64, .end = (last * h.parts + h.parts - 1) / LANES64 + 1};
}

/* A complex factor, laid out to multiply interleaved numbers. */
typedef struct factor {
    vf64 re, im;
} factor;

ALWAYS_INLINE factor factor_of(pair a) {
    return (factor){.re = SPLAT(vf64, a.re), .im = a.im * BY_LANE(vf64, i % 2 ? 1 : -1)};
}

/* a x + y. */
ALWAYS_INLINE vf64 times_plus(factor a, vf64 x, vf64 y, int64_t parts) {
    if (parts == 2)
        y = madd_f64(a.im, swap_pairs(x), y);
    return madd_f64(a.re, x, y);
}

ALWAYS_INLINE void add_multiple(vf64 *y, pair a, const vf64 *x, range span, int64_t parts) {
    factor multiplier = factor_of(a);
#pragma GCC unroll 2
    for (int64_t i = span.first; i < span.end; i++)
        y[i] = times_plus(multiplier, x[i], y[i], parts);
}

/* The sum of x times the conjugate of y. */
ALWAYS_INLINE pair inner_product(const vf64 *x, const vf64 *y, range span, int64_t parts) {
    vf64 straight[2] = {0}, crossed[2] = {0};
    for (int64_t i = span.first; i < span.end; i += 2)
        UNROLLED for (int half = 0; half < 2; half++) {
            if (i + half < span.end) {
                straight[half] = madd_f64(x[i + half], y[i + half], straight[half]);
                crossed[half] = madd_f64(swap_pairs(x[i + half]), y[i + half], crossed[half]);
            }
        }
    vf64 re = straight[0] + straight[1];
    vf64 im = crossed[0] + crossed[1];
    pair sum = {ZERO, ZERO};
    UNROLLED for (int i = 0; i < LANES64; i += 2) {
        sum.re += re[i] + re[i + 1];
        if (parts == 2)
            sum.im += im[i] - im[i + 1];
    }
    return sum;
}

/* One pass finds v* H, and a second applies both sides to each row while it is in the first-level cache. */
ALWAYS_INLINE void reduce(matrix h, pair *scratch) {
    matrix spare = {.entries = (real *)scratch, .pitch = h.pitch, .parts = h.parts};
    vf64 *v_conjugate = vectors(spare, 1);
    vf64 *sums = vectors(spare, 2);
    for (int64_t k = 0; k + 2 < h.n; k++) {
        memset(scratch, 0, (size_t)(3 * h.pitch * h.parts) * sizeof(real));
        real tau = householder(h, k, spare);
        if (tau == 0)
            continue;
        range span = covering(h, k + 1, h.n - 1);
        for (int64_t i = k + 1; i < h.n; i++) {
            set_entry(spare, 1, i, conjugate(entry(spare, 0, i)));
            add_multiple(sums, entry(spare, 1, i), vectors(h, i), span, h.parts);
        }
        memset(sums, 0, (size_t)((k + 1) * h.parts) * sizeof(real));
        for (int64_t i = h.n - 1; i >= 0; i--) {
            if (i > k)
                add_multiple(vectors(h, i), scaled(entry(spare, 0, i), -tau), sums, span, h.parts);
            pair projection = inner_product(vectors(h, i), v_conjugate, span, h.parts);
            add_multiple(vectors(h, i), scaled(projection, -tau), v_conjugate, span, h.parts);
        }
    }
}

/* Where a sweep keeps its transforms: past the matrix and its extra row. */
ALWAYS_INLINE void *transforms_of(matrix h) {
    return at(h, h.n + 1, 0);
}

/* The first row of the block that holds row k. Rows above it wait for their transforms. */
ALWAYS_INLINE int64_t block_start(const sweep_state *sweep, int64_t k) {
    return k - (k - sweep->first) % BLOCK_ROWS;
}

#define MADD2(a, b, c) IF_AVX2((vf64x2)_mm_fmadd_pd(a, b, c), (a) * (b) + (c))

/* Applies reflectors `first` to `last` - 1 to the block of rows that ends before `first`, two rows to a
 * register. */
ALWAYS_INLINE void reflect_block(matrix h, const reflector *chain, int64_t first, int64_t last) {
    enum { PAIRS = BLOCK_ROWS / 2 };
    double *top = (double *)at(h, first - BLOCK_ROWS, 0);
    const int64_t pitch = h.pitch;
    vf64x2 x[PAIRS], y[PAIRS];
#define CELL(pair_index, half, column) top[(2 * (int64_t)(pair_index) + (half)) * pitch + (column)]
#define BOTH(pair_index, column) ((vf64x2){CELL(pair_index, 0, column), CELL(pair_index, 1, column)})
    UNROLLED for (int i = 0; i < PAIRS; i++) {
        x[i] = BOTH(i, first);
        y[i] = BOTH(i, first + 1);
    }
    for (int64_t k = first; k < last; k++) {
        vf64x2 u1 = SPLAT(vf64x2, chain[k].u1), u2 = SPLAT(vf64x2, chain[k].u2);
        vf64x2 t0 = SPLAT(vf64x2, chain[k].t0), t1 = SPLAT(vf64x2, chain[k].t1),
               t2 = SPLAT(vf64x2, chain[k].t2);
        UNROLLED for (int i = 0; i < PAIRS; i++) {
            vf64x2 z = BOTH(i, k + 2), sum = MADD2(u1, y[i], MADD2(u2, z, x[i])),
                   done = MADD2(-t0, sum, x[i]);
            CELL(i, 0, k) = done[0];
            CELL(i, 1, k) = done[1];
            x[i] = MADD2(-t1, sum, y[i]);
            y[i] = MADD2(-t2, sum, z);
        }
    }
    UNROLLED for (int i = 0; i < PAIRS; i++) {
        CELL(i, 0, last) = x[i][0];
        CELL(i, 1, last) = x[i][1];
    }
#undef BOTH
#undef CELL
}

/* The columns next to the bulge are done one by one, since the next reflector waits for them. */
ALWAYS_INLINE void real_sweep(matrix h, const sweep_state *sweep) {
    reflector *chain = transforms_of(h);
    for (int64_t k = sweep->first; k < sweep->last; k++) {
        reflector transform = next_reflector(h, sweep, k);
        chain[k] = transform;
        int64_t near_end = min(sweep->last + 1, (k + 3 + LANES64 - 1) / LANES64 * LANES64);
        for (int64_t column = k; column < near_end; column++)
            reflect(transform, at(h, k, column), at(h, k + 1, column), at(h, k + 2, column), true);
        for (int64_t row = min(k + 3, sweep->last); row >= block_start(sweep, k); row--)
            reflect(transform, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), true);
        if (near_end > sweep->last)
            continue;
        vf64 *x = vectors(h, k);
        vf64 *y = vectors(h, k + 1);
        vf64 *z = vectors(h, k + 2);
        range span = covering(h, near_end, sweep->last);
        for (int64_t i = span.first; i < span.end; i++) {
            vf64 sum =
                madd_f64(SPLAT(vf64, transform.u2), z[i], madd_f64(SPLAT(vf64, transform.u1), y[i], x[i]));
            x[i] = madd_f64(SPLAT(vf64, -transform.t0), sum, x[i]);
            y[i] = madd_f64(SPLAT(vf64, -transform.t1), sum, y[i]);
            z[i] = madd_f64(SPLAT(vf64, -transform.t2), sum, z[i]);
        }
    }
    for (int64_t first = sweep->first + BLOCK_ROWS; first < sweep->last; first += BLOCK_ROWS)
        reflect_block(h, chain, first, sweep->last);
}

ALWAYS_INLINE void rotate_vectors(const factor factors[4], vf64 *x, vf64 *y) {
    vf64 a = *x, b = *y;
    *x = times_plus(factors[0], a, madd_f64(factors[1].re, b, factors[1].im * swap_pairs(b)), 2);
    *y = times_plus(factors[2], a, madd_f64(factors[3].re, b, factors[3].im * swap_pairs(b)), 2);
}

ALWAYS_INLINE void spread_rotation(rotation transform, factor spread[4]) {
    spread[0] = factor_of(transform.c);
    spread[1] = factor_of(transform.s);
    spread[2] = (factor){.re = -spread[1].re, .im = spread[1].im};
    spread[3] = (factor){.re = spread[0].re, .im = -spread[0].im};
}

static void rotate_block(matrix h, const rotation *chain, int64_t first, int64_t last) {
    enum { PER_VECTOR = LANES64 / 2, GROUPS = BLOCK_ROWS / PER_VECTOR };
    vf64 x[GROUPS];
#define ROW_OF(group) (first - BLOCK_ROWS + (int64_t)(group)*PER_VECTOR)
    UNROLLED for (int group = 0; group < GROUPS; group++) {
        x[group] = (vf64)load_pieces((const char *)at(h, ROW_OF(group), first), h.pitch * 16);
    }
    for (int64_t k = first; k < last; k++) {
        factor factors[4];
        spread_rotation(chain[k], factors);
        UNROLLED for (int group = 0; group < GROUPS; group++) {
            vf64 y = (vf64)load_pieces((const char *)at(h, ROW_OF(group), k + 1), h.pitch * 16);
            rotate_vectors(factors, &x[group], &y);
            store_pieces((char *)at(h, ROW_OF(group), k), h.pitch * 16, (vu8)x[group]);
            x[group] = y;
        }
    }
    UNROLLED for (int group = 0; group < GROUPS; group++)
        store_pieces((char *)at(h, ROW_OF(group), last), h.pitch * 16, (vu8)x[group]);
#undef ROW_OF
}

ALWAYS_INLINE void complex_sweep(matrix h, const sweep_state *sweep) {
    enum { PER_VECTOR = LANES64 / 2 };
    rotation *chain = transforms_of(h);
    for (int64_t k = sweep->first; k < sweep->last; k++) {
        rotation transform = next_rotation(h, sweep, k);
        chain[k] = transform;
        int64_t near_end = min(sweep->last + 1, (k + 2 + PER_VECTOR - 1) / PER_VECTOR * PER_VECTOR);
        for (int64_t column = k; column < near_end; column++)
            rotate(conjugate_rotation(transform), at(h, k, column), at(h, k + 1, column));
        for (int64_t row = min(k + 2, sweep->last); row >= block_start(sweep, k); row--)
            rotate(transform, at(h, row, k), at(h, row, k + 1));
        if (near_end > sweep->last)
            continue;
        factor spread[4];
        spread_rotation(conjugate_rotation(transform), spread);
        range span = covering(h, near_end, sweep->last);
        for (int64_t i = span.first; i < span.end; i++)
            rotate_vectors(spread, &vectors(h, k)[i], &vectors(h, k + 1)[i]);
    }
    for (int64_t first = sweep->first + BLOCK_ROWS; first < sweep->last; first += BLOCK_ROWS)
        rotate_block(h, chain, first, sweep->last);
}

static void solve(const tn_call *call, int64_t first, int64_t count, void *memory, uint64_t *first_failure) {
    const eigvals_plan *plan = call->plan;
    matrix h = {.entries = memory, .n = plan->batch.n, .pitch = pitch_for(plan->batch.n)};
    memset(memory, 0, (size_t)plan->worker_bytes);
    if (plan->is_complex) {
        h.parts = 2;
        solve_group(call, first, count, h, transforms_of(h), reduce, complex_sweep, first_failure);
    } else {
        h.parts = 1;
        solve_group(call, first, count, h, transforms_of(h), reduce, real_sweep, first_failure);
    }
}

void eigvals_use_large(eigvals_plan *plan) {
    enum { SPARE_ROWS = 1 + sizeof(reflector) / sizeof(real) };
    plan->lanes = 1;
    int64_t parts = plan->is_complex ? 2 : 1;
    plan->worker_bytes =
        (plan->batch.n + SPARE_ROWS) * pitch_for(plan->batch.n) * parts * (int64_t)sizeof(real);
    plan->solve = solve;
}
