/* Small matrices, one in each lane. The includer defines REAL_BITS. */
#ifndef CPU_SIMD_EIGVALS_LANES_H
#define CPU_SIMD_EIGVALS_LANES_H

#define IN_LANES 1
#include "solve.h"

/* Reflects the entries from `first` on of one row, or of one column. */
ALWAYS_INLINE void reflect_line(matrix h, int64_t line, bool is_row, int64_t first, matrix v, real tau) {
#define CELL(i) h, is_row ? line : (i), is_row ? (i) : line
    pair sum = {ZERO, ZERO};
    for (int64_t i = first; i < h.n; i++)
        if (h.parts == 2)
            sum = product_plus(is_row ? entry(v, 0, i) : conjugate(entry(v, 0, i)), entry(CELL(i)), sum);
        else
            sum.re = madd(*at(v, 0, i), *at(CELL(i)), sum.re);
    sum = scaled(sum, -tau);
    for (int64_t i = first; i < h.n; i++)
        if (h.parts == 2)
            set_entry(CELL(i),
                      product_plus(is_row ? conjugate(entry(v, 0, i)) : entry(v, 0, i), sum, entry(CELL(i))));
        else
            *at(CELL(i)) = madd(*at(v, 0, i), sum.re, *at(CELL(i)));
#undef CELL
}

ALWAYS_INLINE void reduce(matrix h, pair *scratch) {
    matrix v = {.entries = (real *)scratch, .parts = h.parts};
    for (int64_t k = 0; k + 2 < h.n; k++) {
        real tau = householder(h, k, v);
        if (!any(tau != ZERO))
            continue;
        for (int64_t column = k + 1; column < h.n; column++)
            reflect_line(h, column, false, k + 1, v, tau);
        for (int64_t row = 0; row < h.n; row++)
            reflect_line(h, row, true, k + 1, v, tau);
    }
}

/* Applies a reflector and returns the next. That one's root and divisions are started as soon as the bulge is
 * ready, and run while the rest of the rows and columns are done. */
ALWAYS_INLINE reflector real_step(matrix h, const sweep *now, int64_t k, reflector by, bool three) {
    int64_t column = k, row = lesser(k + 3, now->last);
    for (; column <= k + 1 + three; column++)
        reflect(by, at(h, k, column), at(h, k + 1, column), at(h, k + 1 + three, column), three);
    for (; row > k; row--)
        reflect(by, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), three);
    reflector next = three ? next_reflector(h, now, k + 1) : by;
    for (; column <= now->last; column++)
        reflect(by, at(h, k, column), at(h, k + 1, column), at(h, k + 2, column), three);
    for (; row >= now->first; row--)
        reflect(by, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), three);
    return next;
}

ALWAYS_INLINE void real_sweep(matrix h, const sweep *now) {
    reflector by = next_reflector(h, now, now->first);
    for (int64_t k = now->first; k < now->last - 1; k++)
        by = real_step(h, now, k, by, true);
    real_step(h, now, now->last - 1, by, false);
}

ALWAYS_INLINE void complex_sweep(matrix h, const sweep *now) {
    for (int64_t k = now->first; k < now->last; k++) {
        rotation by = next_rotation(h, now, k);
        for (int64_t column = k; column <= now->last; column++)
            rotate(conjugate_rotation(by), at(h, k, column), at(h, k + 1, column));
        for (int64_t row = lesser(k + 2, now->last); row >= now->first; row--)
            rotate(by, at(h, row, k), at(h, row, k + 1));
    }
}

static void solve_real(const tn_call *call, int64_t first, int64_t count, void *memory,
                       uint64_t *first_failure) {
    int64_t n = ((const eigvals_plan *)call->plan)->batch.n;
    matrix h = {.entries = memory, .n = n, .pitch = n, .parts = 1};
    solve_group(call, first, count, h, (pair *)at(h, n, 0), reduce, real_sweep, first_failure);
}

static void solve_complex(const tn_call *call, int64_t first, int64_t count, void *memory,
                          uint64_t *first_failure) {
    int64_t n = ((const eigvals_plan *)call->plan)->batch.n;
    matrix h = {.entries = memory, .n = n, .pitch = n, .parts = 2};
    solve_group(call, first, count, h, (pair *)at(h, n, 0), reduce, complex_sweep, first_failure);
}

static void use_lanes(eigvals_plan *plan) {
    plan->lanes = LANES;
    plan->worker_bytes =
        ((plan->is_complex ? 2 : 1) * plan->batch.n + 2) * plan->batch.n * (int64_t)sizeof(real);
    plan->solve = plan->is_complex ? solve_complex : solve_real;
}

#endif
