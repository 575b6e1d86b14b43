/* The Hessenberg reduction and the QR sweeps for a single large matrix, in double.
 *
 * Rows are contiguous, so transforms from the left are plain vector loops. Transforms from the right would
 * walk down columns. So they are deferred until the sweep ends, and each block of rows then takes its whole
 * chain of them in registers. */
#define REAL_BITS 64
#define IN_LANES 0
#include "solve.h"

enum { BLOCK_ROWS = 8, COMPLEX_BYTES = 2 * sizeof(double) };

typedef VECTOR_OF(double, 16) vf64x2;

/* Rows start on a vector and end in zeros, so row operations cover whole vectors. There is room for a row and
 * a column past the last, which a sweep's final reflector touches with a weight of zero. An odd number of
 * cache lines spreads a column over the cache's sets. */
static int64_t pitch_for(int64_t n) {
    const int64_t per_cache_line = CACHE_LINE / sizeof(double);
    return (divide_up(n + 1, per_cache_line) | 1) * per_cache_line;
}

ALWAYS_INLINE vf64 *vectors(matrix h, int64_t row) {
    return (vf64 *)at(h, row, 0);
}

typedef struct range {
    int64_t first, end;
} range;

/* The vectors of a row that cover the columns from `first` to `last`. */
ALWAYS_INLINE range vectors_covering(matrix h, int64_t first, int64_t last) {
    return (range){.first = first * h.parts / LANES64, .end = (last * h.parts + h.parts - 1) / LANES64 + 1};
}

/* A complex factor for vectors of interleaved numbers: (re, re, ...) and (-im, im, ...). */
typedef struct complex_factor {
    vf64 re, im;
} complex_factor;

ALWAYS_INLINE complex_factor splat_complex(cplx a) {
    return (complex_factor){.re = SPLAT(vf64, a.re), .im = a.im * BY_LANE(vf64, i % 2 ? 1 : -1)};
}

/* a x + y. */
ALWAYS_INLINE vf64 factor_madd(complex_factor a, vf64 x, vf64 y, int64_t parts) {
    if (parts == 2)
        y = madd_f64(a.im, swap_pairs(x), y);
    return madd_f64(a.re, x, y);
}

/* y += a x. */
ALWAYS_INLINE void axpy(vf64 *y, cplx a, const vf64 *x, range span, int64_t parts) {
    complex_factor multiplier = splat_complex(a);
#pragma GCC unroll 2
    for (int64_t i = span.first; i < span.end; i++)
        y[i] = factor_madd(multiplier, x[i], y[i], parts);
}

/* The sum of x times the conjugate of y. */
ALWAYS_INLINE cplx dot_conjugate(const vf64 *x, const vf64 *y, range span, int64_t parts) {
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
    cplx dot = {ZERO, ZERO};
    UNROLLED for (int i = 0; i < LANES64; i += 2) {
        dot.re += re[i] + re[i + 1];
        if (parts == 2)
            dot.im += im[i] - im[i + 1];
    }
    return dot;
}

/* For each column k: H = P H P, with the Householder reflector P = I - tau v v*. A first pass finds v* H, and
 * a second applies both sides to each row while the row is in L1. */
ALWAYS_INLINE void reduce_to_hessenberg(matrix h, cplx *scratch) {
    /* Three rows of scratch: v, its conjugate, and v* H. */
    matrix work = {.entries = (real *)scratch, .pitch = h.pitch, .parts = h.parts};
    vf64 *v_conjugate = vectors(work, 1);
    vf64 *v_times_h = vectors(work, 2);

    for (int64_t k = 0; k + 2 < h.n; k++) {
        memset(scratch, 0, (size_t)(3 * h.pitch * h.parts) * sizeof(real));
        real tau = householder(h, k, work);
        if (tau == 0)
            continue;

        range span = vectors_covering(h, k + 1, h.n - 1);
        for (int64_t i = k + 1; i < h.n; i++) {
            set_entry(work, 1, i, conjugate(entry(work, 0, i)));
            axpy(v_times_h, entry(work, 1, i), vectors(h, i), span, h.parts);
        }

        /* The first vector may start before column k + 1, and those columns must not change. */ memset(
            v_times_h, 0, (size_t)((k + 1) * h.parts) * sizeof(real));

        for (int64_t i = h.n - 1; i >= 0; i--) {
            if (i > k)
                axpy(vectors(h, i), cscale(entry(work, 0, i), -tau), v_times_h, span, h.parts);
            cplx projection = dot_conjugate(vectors(h, i), v_conjugate, span, h.parts);
            axpy(vectors(h, i), cscale(projection, -tau), v_conjugate, span, h.parts);
        }
    }
}

/* Where a sweep keeps its transforms: past the matrix and its extra row. */
ALWAYS_INLINE void *transforms_of(matrix h) {
    return at(h, h.n + 1, 0);
}

/* The first row of the block that holds row k. For the rows above it, transforms from the right are
 * deferred. */
ALWAYS_INLINE int64_t block_start(const sweep_state *sweep, int64_t k) {
    return k - (k - sweep->first) % BLOCK_ROWS;
}

#define MADD2(a, b, c) IF_AVX2((vf64x2)_mm_fmadd_pd(a, b, c), (a) * (b) + (c))

/* Applies reflectors `first` to `last` - 1 from the right to the BLOCK_ROWS rows above row `first`. A
 * register holds two rows, and x, y and z slide along columns k, k + 1 and k + 2. */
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
        vf64x2 u1 = SPLAT(vf64x2, chain[k].u1);
        vf64x2 u2 = SPLAT(vf64x2, chain[k].u2);
        vf64x2 t0 = SPLAT(vf64x2, chain[k].t0);
        vf64x2 t1 = SPLAT(vf64x2, chain[k].t1);
        vf64x2 t2 = SPLAT(vf64x2, chain[k].t2);
        UNROLLED for (int i = 0; i < PAIRS; i++) {
            vf64x2 z = BOTH(i, k + 2);
            vf64x2 dot = MADD2(u1, y[i], MADD2(u2, z, x[i]));
            vf64x2 done = MADD2(-t0, dot, x[i]);
            CELL(i, 0, k) = done[0];
            CELL(i, 1, k) = done[1];
            x[i] = MADD2(-t1, dot, y[i]);
            y[i] = MADD2(-t2, dot, z);
        }
    }

    UNROLLED for (int i = 0; i < PAIRS; i++) {
        CELL(i, 0, last) = x[i][0];
        CELL(i, 1, last) = x[i][1];
    }
#undef BOTH
#undef CELL
}

/* An implicit double-shift QR sweep. */
ALWAYS_INLINE void francis_sweep(matrix h, const sweep_state *sweep) {
    reflector *chain = transforms_of(h);
    for (int64_t k = sweep->first; k < sweep->last; k++) {
        reflector transform = next_reflector(h, sweep, k);
        chain[k] = transform;

        /* Near the bulge, in scalar code, since the next reflector waits for these entries. */
        int64_t near_end = min(sweep->last + 1, (k + 3 + LANES64 - 1) / LANES64 * LANES64);
        for (int64_t column = k; column < near_end; column++)
            reflect(transform, at(h, k, column), at(h, k + 1, column), at(h, k + 2, column), true);
        for (int64_t row = min(k + 3, sweep->last); row >= block_start(sweep, k); row--)
            reflect(transform, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), true);
        if (near_end > sweep->last)
            continue;

        /* The rest of the three rows, in vectors. */
        vf64 *x = vectors(h, k);
        vf64 *y = vectors(h, k + 1);
        vf64 *z = vectors(h, k + 2);
        range span = vectors_covering(h, near_end, sweep->last);
        for (int64_t i = span.first; i < span.end; i++) {
            vf64 dot =
                madd_f64(SPLAT(vf64, transform.u2), z[i], madd_f64(SPLAT(vf64, transform.u1), y[i], x[i]));
            x[i] = madd_f64(SPLAT(vf64, -transform.t0), dot, x[i]);
            y[i] = madd_f64(SPLAT(vf64, -transform.t1), dot, y[i]);
            z[i] = madd_f64(SPLAT(vf64, -transform.t2), dot, z[i]);
        }
    }

    /* The deferred transforms from the right. */
    for (int64_t first = sweep->first + BLOCK_ROWS; first < sweep->last; first += BLOCK_ROWS)
        reflect_block(h, chain, first, sweep->last);
}

ALWAYS_INLINE void rotate_vectors(const complex_factor factors[4], vf64 *x, vf64 *y) {
    vf64 a = *x, b = *y;
    *x = factor_madd(factors[0], a, madd_f64(factors[1].re, b, factors[1].im * swap_pairs(b)), 2);
    *y = factor_madd(factors[2], a, madd_f64(factors[3].re, b, factors[3].im * swap_pairs(b)), 2);
}

/* The rotation's matrix: c, s, -conj(s) and conj(c). */
ALWAYS_INLINE void splat_rotation(rotation transform, complex_factor factors[4]) {
    factors[0] = splat_complex(transform.c);
    factors[1] = splat_complex(transform.s);
    factors[2] = (complex_factor){.re = -factors[1].re, .im = factors[1].im};
    factors[3] = (complex_factor){.re = factors[0].re, .im = -factors[0].im};
}

/* Like reflect_block, for rotations. A vector holds an entry from each of PER_VECTOR rows. */
static void rotate_block(matrix h, const rotation *chain, int64_t first, int64_t last) {
    enum { PER_VECTOR = LANES64 / 2, GROUPS = BLOCK_ROWS / PER_VECTOR };
    const int64_t row_bytes = h.pitch * COMPLEX_BYTES;
    vf64 x[GROUPS];
#define ROW_OF(group) (first - BLOCK_ROWS + (int64_t)(group)*PER_VECTOR)
    UNROLLED for (int group = 0; group < GROUPS; group++) {
        x[group] = (vf64)load_pieces((const char *)at(h, ROW_OF(group), first), row_bytes);
    }

    for (int64_t k = first; k < last; k++) {
        complex_factor factors[4];
        splat_rotation(chain[k], factors);
        UNROLLED for (int group = 0; group < GROUPS; group++) {
            vf64 y = (vf64)load_pieces((const char *)at(h, ROW_OF(group), k + 1), row_bytes);
            rotate_vectors(factors, &x[group], &y);
            store_pieces((char *)at(h, ROW_OF(group), k), row_bytes, (vu8)x[group]);
            x[group] = y;
        }
    }

    UNROLLED for (int group = 0; group < GROUPS; group++) {
        store_pieces((char *)at(h, ROW_OF(group), last), row_bytes, (vu8)x[group]);
    }
#undef ROW_OF
}

/* An implicit single-shift QR sweep, in the same three parts as francis_sweep. */
ALWAYS_INLINE void givens_sweep(matrix h, const sweep_state *sweep) {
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

        complex_factor factors[4];
        splat_rotation(conjugate_rotation(transform), factors);
        range span = vectors_covering(h, near_end, sweep->last);
        for (int64_t i = span.first; i < span.end; i++)
            rotate_vectors(factors, &vectors(h, k)[i], &vectors(h, k + 1)[i]);
    }

    for (int64_t first = sweep->first + BLOCK_ROWS; first < sweep->last; first += BLOCK_ROWS)
        rotate_block(h, chain, first, sweep->last);
}

static void solve(const tn_call *call, int64_t first, int64_t count, void *memory, uint64_t *first_failure) {
    const eigvals_plan *plan = call->plan;
    matrix h = {.entries = memory, .n = plan->batch.n, .pitch = pitch_for(plan->batch.n)};
    memset(memory, 0, (size_t)plan->worker_bytes);

    /* Each branch inlines the solver with a constant `parts`. */
    if (plan->is_complex) {
        h.parts = 2;
        solve_group(call, first, count, h, transforms_of(h), reduce_to_hessenberg, givens_sweep,
                    first_failure);
    } else {
        h.parts = 1;
        solve_group(call, first, count, h, transforms_of(h), reduce_to_hessenberg, francis_sweep,
                    first_failure);
    }
}

void eigvals_use_large(eigvals_plan *plan) {
    /* The row past the last, and room for a sweep's transforms. */
    enum { SPARE_ROWS = 1 + sizeof(reflector) / sizeof(real) };
    plan->lanes = 1;
    int64_t parts = plan->is_complex ? 2 : 1;
    plan->worker_bytes =
        (plan->batch.n + SPARE_ROWS) * pitch_for(plan->batch.n) * parts * (int64_t)sizeof(real);
    plan->solve = solve;
}
