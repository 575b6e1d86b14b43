/* Small matrices, one in each lane. The includer defines REAL_BITS. */
#ifndef CPU_SIMD_EIGVALS_LANES_H
#define CPU_SIMD_EIGVALS_LANES_H

#define IN_LANES 1
#include "solve.h"

/* Reflects the entries from `first` on of one row, or of one column. */
ALWAYS_INLINE void reflect_line(matrix h, int64_t line, bool is_row, int64_t first, matrix v, real tau) {
    pair sum = {ZERO, ZERO};
    for (int64_t i = first; i < h.n; i++) {
        int64_t row = is_row ? line : i;
        int64_t column = is_row ? i : line;
        if (h.parts == 2) {
            pair weight = is_row ? entry(v, 0, i) : conjugate(entry(v, 0, i));
            sum = product_plus(weight, entry(h, row, column), sum);
        } else {
            sum.re = madd(*at(v, 0, i), *at(h, row, column), sum.re);
        }
    }
    sum = scaled(sum, -tau);
    for (int64_t i = first; i < h.n; i++) {
        int64_t row = is_row ? line : i;
        int64_t column = is_row ? i : line;
        if (h.parts == 2) {
            pair weight = is_row ? conjugate(entry(v, 0, i)) : entry(v, 0, i);
            set_entry(h, row, column, product_plus(weight, sum, entry(h, row, column)));
        } else {
            *at(h, row, column) = madd(*at(v, 0, i), sum.re, *at(h, row, column));
        }
    }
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
ALWAYS_INLINE reflector real_step(matrix h, const sweep_state *sweep, int64_t k, reflector transform,
                                  bool has_third) {
    int64_t column = k;
    int64_t row = min(k + 3, sweep->last);
    for (; column <= k + 1 + has_third; column++)
        reflect(transform, at(h, k, column), at(h, k + 1, column), at(h, k + 1 + has_third, column),
                has_third);
    for (; row > k; row--)
        reflect(transform, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), has_third);
    reflector next = has_third ? next_reflector(h, sweep, k + 1) : transform;
    for (; column <= sweep->last; column++)
        reflect(transform, at(h, k, column), at(h, k + 1, column), at(h, k + 2, column), has_third);
    for (; row >= sweep->first; row--)
        reflect(transform, at(h, row, k), at(h, row, k + 1), at(h, row, k + 2), has_third);
    return next;
}

ALWAYS_INLINE void real_sweep(matrix h, const sweep_state *sweep) {
    reflector transform = next_reflector(h, sweep, sweep->first);
    for (int64_t k = sweep->first; k < sweep->last - 1; k++)
        transform = real_step(h, sweep, k, transform, true);
    real_step(h, sweep, sweep->last - 1, transform, false);
}

ALWAYS_INLINE void complex_sweep(matrix h, const sweep_state *sweep) {
    for (int64_t k = sweep->first; k < sweep->last; k++) {
        rotation transform = next_rotation(h, sweep, k);
        for (int64_t column = k; column <= sweep->last; column++)
            rotate(conjugate_rotation(transform), at(h, k, column), at(h, k + 1, column));
        for (int64_t row = min(k + 2, sweep->last); row >= sweep->first; row--)
            rotate(transform, at(h, row, k), at(h, row, k + 1));
    }
}

ALWAYS_INLINE void solve_real_of_order(int64_t n, const tn_call *call, int64_t first, int64_t count,
                                       void *memory, uint64_t *first_failure) {
    matrix h = {.entries = memory, .n = n, .pitch = n, .parts = 1};
    solve_group(call, first, count, h, (pair *)at(h, n, 0), reduce, real_sweep, first_failure);
}

/* At order 3, loops of unknown length take a tenth of the time. */
static void solve_real(const tn_call *call, int64_t first, int64_t count, void *memory,
                       uint64_t *first_failure) {
    int64_t n = ((const eigvals_plan *)call->plan)->batch.n;
    if (n == 3)
        solve_real_of_order(3, call, first, count, memory, first_failure);
    else
        solve_real_of_order(n, call, first, count, memory, first_failure);
}

static void solve_complex(const tn_call *call, int64_t first, int64_t count, void *memory,
                          uint64_t *first_failure) {
    int64_t n = ((const eigvals_plan *)call->plan)->batch.n;
    matrix h = {.entries = memory, .n = n, .pitch = n, .parts = 2};
    solve_group(call, first, count, h, (pair *)at(h, n, 0), reduce, complex_sweep, first_failure);
}

static void use_lanes(eigvals_plan *plan) {
    plan->lanes = LANES;
    int64_t parts = plan->is_complex ? 2 : 1;
    plan->worker_bytes = (parts * plan->batch.n + 2) * plan->batch.n * (int64_t)sizeof(real);
    plan->solve = plan->is_complex ? solve_complex : solve_real;
}

#endif
