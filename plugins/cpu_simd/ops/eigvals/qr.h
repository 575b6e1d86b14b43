/* The shifted QR iteration on a Hessenberg matrix:
 *
 *     until only blocks of order 1 and 2 are left:
 *         deflate: zero the negligible subdiagonal entries
 *         find the active block, which is the lowest unreduced block of order 3 or more
 *         take shifts from its trailing 2 by 2, and chase the bulge down the block
 *
 * Real matrices take Francis double shifts, and complex matrices Wilkinson shifts. */
#ifndef CPU_SIMD_EIGVALS_QR_H
#define CPU_SIMD_EIGVALS_QR_H

#include "eigenvalues_2x2.h"
#include "sweep.h"

/* These count the sweeps since the end of a lane's active block last moved. */
enum {
    EXCEPTIONAL_PERIOD = 10,          /* An ad hoc shift breaks any cycle this often. */
    STALLED = 3 * EXCEPTIONAL_PERIOD, /* From here on, deflation is less strict. */
    MAX_SWEEPS_PER_ROW = 30,          /* A lane gives up after this times its order, as in LAPACK's xLAHQR. */
    MIN_ORDER_FOR_LIMIT = 10          /* Smaller matrices get the limit of this order. */
};

/* The lanes whose active block holds the subdiagonal entry (k, k - 1). */
ALWAYS_INLINE mask below_first_row(const sweep_state *sweep, int64_t k) {
    return WHERE(INTEGER(k) > sweep->low) & WHERE(INTEGER(k) <= sweep->high);
}

/* The largest entry on the three middle diagonals of each lane's block. */
ALWAYS_INLINE real block_norm(matrix h, const sweep_state *sweep) {
    real largest = ZERO;
    for (int64_t k = sweep->first + 1; k <= sweep->last; k++) {
        real diagonal = vmax(abs1_at(h, k - 1, k - 1), abs1_at(h, k, k));
        real beside = vmax(abs1_at(h, k - 1, k), abs1_at(h, k, k - 1));
        largest = vmax(largest, only_where(below_first_row(sweep, k), vmax(diagonal, beside)));
    }
    return largest;
}

/* Dropping c from the 2 by 2 (a b; c d) that ends at k moves its eigenvalues by about b c / (a - d).
 * Following Ahues and Tisseur, that must be below the rounding error of both, or a small eigenvalue beside a
 * large one would be wrong. */
ALWAYS_INLINE mask passes_ahues_tisseur(matrix h, int64_t k) {
    real min_diagonal = vmin(abs1_at(h, k - 1, k - 1), abs1_at(h, k, k));
    real gap = vmax(abs1(csub(entry(h, k - 1, k - 1), entry(h, k, k))), min_diagonal * EPSILON);
    real above = abs1_at(h, k - 1, k);
    real below = abs1_at(h, k, k - 1);

    real inv_scale = reciprocal_of_power(power_of_two(vmax(gap, above)));
    return WHERE(below * (above * inv_scale) <= min_diagonal * EPSILON * (gap * inv_scale));
}

/* Zeroes each subdiagonal entry that is small beside its diagonal neighbours and passes Ahues and Tisseur's
 * test, or is below an absolute limit. A stalled lane raises that limit to the rounding error of its block,
 * and an abandoned lane to infinity. */
ALWAYS_INLINE void deflate(matrix h, const sweep_state *sweep, mask stalled, mask abandoned) {
    real absolute_limit = REAL(SAFE_MIN / EPSILON);
    if (__builtin_expect(any(stalled), 0)) {
        absolute_limit = vmax(absolute_limit, only_where(stalled, block_norm(h, sweep) * EPSILON));
        absolute_limit = PICK(abandoned, REAL(INFINITY), absolute_limit);
    }

    for (int64_t k = sweep->first + 1; k <= sweep->last; k++) {
        real below = abs1_at(h, k, k - 1);
        real limit = vmax((abs1_at(h, k - 1, k - 1) + abs1_at(h, k, k)) * EPSILON, absolute_limit);
        mask small = WHERE(below <= limit) & below_first_row(sweep, k);
        if (!any(small))
            continue;

        mask negligible = small & (WHERE(below <= absolute_limit) | passes_ahues_tisseur(h, k));
        for (int64_t part = 0; part < h.parts; part++)
            at(h, k, k - 1)[part] = only_where(~negligible, at(h, k, k - 1)[part]);
    }
}

/* The active block's last 2 by 2, (a b; c d), and the magnitude of the subdiagonal entry above it. */
typedef struct trailing_block {
    cplx a, b, c, d;
    real above;
} trailing_block;

/* Finds each lane's active block, by walking up the subdiagonal. Returns false when every lane is
 * finished. */
ALWAYS_INLINE bool find_active_blocks(matrix h, sweep_state *sweep, trailing_block *tail) {
    mask found = INTEGER(0); /* The block's last row has been seen. */
    mask open = INTEGER(0);  /* Its first row has not. */
    int64_t k = sweep->last;
    sweep->low = sweep->high = INTEGER(0);
    sweep->first = sweep->last = 0;
    *tail = (trailing_block){0};

    for (; k > 0 && any(~found | open); k--) {
        /* Two nonzero subdiagonal entries in a row end a block of order 3 or more. */
        mask linked = WHERE(abs1_at(h, k, k - 1) != ZERO);
        real above = k > 1 ? abs1_at(h, k - 1, k - 2) : ZERO;
        mask ends = ~found & linked & WHERE(above != ZERO);
        if (any(ends)) {
            sweep->last = max(sweep->last, k);
            sweep->high |= ends & INTEGER(k);
            *tail = (trailing_block){.a = cselect(ends, entry(h, k - 1, k - 1), tail->a),
                                     .b = cselect(ends, entry(h, k - 1, k), tail->b),
                                     .c = cselect(ends, entry(h, k, k - 1), tail->c),
                                     .d = cselect(ends, entry(h, k, k), tail->d),
                                     .above = PICK(ends, above, tail->above)};
            found |= ends;
        }

        open = (open | ends) & linked;
        sweep->low = PICK(open, INTEGER(k - 1), sweep->low);
        if (any(open))
            sweep->first = k - 1;
    }
    return sweep->last > 0;
}

/* Chooses the shifts s and conj(s), and computes (p, q, r): the first column of (H - s) (H - conj(s)), up to
 * a factor. Where the trailing 2 by 2 has two real eigenvalues, the one nearer to d serves twice, which
 * converges where using both would cycle. */
ALWAYS_INLINE void start_francis_sweep(matrix h, sweep_state *sweep, trailing_block tail, mask exceptional) {
    const scalar exceptional_re = (scalar)0.75;
    const scalar exceptional_im = (scalar)0.66; /* Near xLAHQR's. */
    eigenvalue_pair eigenvalues = real_eigenvalues_2x2(tail.a.re, tail.b.re, tail.c.re, tail.d.re);
    real subdiagonals = vabs(tail.c.re) + tail.above;
    real re = PICK(exceptional, madd(subdiagonals, REAL(exceptional_re), tail.d.re), eigenvalues.near.re);
    real im = PICK(exceptional, subdiagonals * exceptional_im, eigenvalues.far.im);

    /* Each lane takes the column at the first row of its block. */
    real p = ZERO, q = ZERO, r = ZERO;
    mask waiting = WHERE(sweep->high > INTEGER(0));
    for (int64_t k = sweep->first; any(waiting); k++) {
        mask here = waiting & WHERE(sweep->low == INTEGER(k));
        real x = *at(h, k, k) - re;
        real below = *at(h, k + 1, k);
        real inv_scale = reciprocal_of_power(power_of_two(vabs(x) + im + vabs(below)));
        below *= inv_scale;
        p = PICK(here, madd(below, *at(h, k, k + 1), madd(x, x * inv_scale, im * (im * inv_scale))), p);
        q = PICK(here, below * (x + (*at(h, k + 1, k + 1) - re)), q);
        r = PICK(here, below * *at(h, k + 2, k + 1), r);
        waiting &= ~here;
    }

    sweep->start[0].re = p;
    sweep->start[1].re = q;
    sweep->start[2].re = r;
}

/* Chooses the Wilkinson shift s, and computes the first column of H - s. */
ALWAYS_INLINE void start_givens_sweep(matrix h, sweep_state *sweep, trailing_block tail, mask exceptional) {
    const scalar exceptional_re = (scalar)0.75;
    const scalar exceptional_im = (scalar)0.25;
    real subdiagonals = abs1(tail.c) + tail.above;
    cplx exceptional_shift =
        csub(tail.d, (cplx){subdiagonals * -exceptional_re, subdiagonals * -exceptional_im});
    cplx shift =
        cselect(exceptional, exceptional_shift, complex_eigenvalues_2x2(tail.a, tail.b, tail.c, tail.d).near);

    /* Each lane takes the column at the first row of its block. */
    sweep->start[0] = sweep->start[1] = (cplx){ZERO, ZERO};
    mask waiting = WHERE(sweep->high > INTEGER(0));
    for (int64_t k = sweep->first; any(waiting); k++) {
        mask here = waiting & WHERE(sweep->low == INTEGER(k));
        sweep->start[0] = cselect(here, csub(entry(h, k, k), shift), sweep->start[0]);
        sweep->start[1] = cselect(here, entry(h, k + 1, k), sweep->start[1]);
        waiting &= ~here;
    }
}

/* Iterates until only the final blocks are left, and returns the lanes that did not converge. */
ALWAYS_INLINE mask qr_iterate(matrix h, void (*run_sweep)(matrix h, const sweep_state *sweep)) {
    const int64_t max_sweeps = MAX_SWEEPS_PER_ROW * max(h.n, MIN_ORDER_FOR_LIMIT);
    sweep_state sweep = {.low = INTEGER(0), .high = INTEGER(h.n), .first = 0, .last = h.n - 1};
    mask sweeps = INTEGER(0);
    mask until_exceptional = INTEGER(0);
    mask failed = INTEGER(0);
    trailing_block tail;

    for (;;) {
        mask abandoned = WHERE(sweeps > INTEGER(max_sweeps));
        mask previous_high = sweep.high;
        failed |= abandoned;
        deflate(h, &sweep, WHERE(sweeps >= INTEGER(STALLED)), abandoned);
        bool unfinished = find_active_blocks(h, &sweep, &tail);
        if (!unfinished)
            return failed;

        /* The counters restart in each lane whose block has a new last row. */
        mask same = WHERE(sweep.high == previous_high) & WHERE(previous_high > INTEGER(0));
        sweeps = (sweeps & same) + 1;
        mask counting = same & WHERE(until_exceptional > INTEGER(0));
        until_exceptional = PICK(counting, until_exceptional, INTEGER(EXCEPTIONAL_PERIOD)) - 1;
        mask exceptional = WHERE(until_exceptional == INTEGER(0));

        if (h.parts == 2)
            start_givens_sweep(h, &sweep, tail, exceptional);
        else
            start_francis_sweep(h, &sweep, tail, exceptional);
        run_sweep(h, &sweep);
    }
}

/* Reads the eigenvalues off the final blocks of order 1 and 2. */
ALWAYS_INLINE void read_eigenvalues(matrix h, cplx *values) {
    for (int64_t k = 0; k < h.n; k++)
        values[k] = entry(h, k, k);

    for (int64_t k = 1; k < h.n; k++) {
        mask block = WHERE(abs1_at(h, k, k - 1) != ZERO);
        if (!any(block))
            continue;

        cplx a = entry(h, k - 1, k - 1);
        cplx b = entry(h, k - 1, k);
        cplx c = entry(h, k, k - 1);
        cplx d = entry(h, k, k);
        eigenvalue_pair eigenvalues =
            h.parts == 2 ? complex_eigenvalues_2x2(a, b, c, d) : real_eigenvalues_2x2(a.re, b.re, c.re, d.re);
        values[k - 1] = cselect(block, eigenvalues.far, values[k - 1]);
        values[k] = cselect(block, eigenvalues.near, values[k]);
    }
}

#endif
