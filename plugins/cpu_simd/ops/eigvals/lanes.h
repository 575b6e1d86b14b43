/* The Hessenberg reduction and the QR sweeps for small matrices, with a matrix in each lane. The includer
 * defines REAL_BITS. */
#ifndef CPU_SIMD_EIGVALS_LANES_H
#define CPU_SIMD_EIGVALS_LANES_H

#define IN_LANES 1
#include "solve.h"

/* Applies I - tau v v* to the entries from `first` on of a row or a column, here called x:
 *
 *     column: x -= tau v (v* x)
 *     row:    x -= tau (x v) v* */
ALWAYS_INLINE void apply_householder(matrix h, int64_t line, bool is_row, int64_t first, matrix v, real tau) {
    cplx dot = {ZERO, ZERO};
    for (int64_t i = first; i < h.n; i++) {
        int64_t row = is_row ? line : i;
        int64_t column = is_row ? i : line;
        if (h.parts == 2) {
            cplx weight = is_row ? entry(v, 0, i) : conjugate(entry(v, 0, i));
            dot = cmadd(weight, entry(h, row, column), dot);
        } else {
            dot.re = madd(*at(v, 0, i), *at(h, row, column), dot.re);
        }
    }

    dot = cscale(dot, -tau);
    for (int64_t i = first; i < h.n; i++) {
        int64_t row = is_row ? line : i;
        int64_t column = is_row ? i : line;
        if (h.parts == 2) {
            cplx weight = is_row ? conjugate(entry(v, 0, i)) : entry(v, 0, i);
            set_entry(h, row, column, cmadd(weight, dot, entry(h, row, column)));
        } else {
            *at(h, row, column) = madd(*at(v, 0, i), dot.re, *at(h, row, column));
        }
    }
}

/* For each column k: H = P H P, where the Householder reflector P clears the column below the subdiagonal. */
ALWAYS_INLINE void reduce_to_hessenberg(matrix h, cplx *scratch) {
    matrix v = {.entries = (real *)scratch, .parts = h.parts};
    for (int64_t k = 0; k + 2 < h.n; k++) {
        real tau = householder(h, k, v);
        if (!any(tau != ZERO))
            continue;

        for (int64_t column = k + 1; column < h.n; column++)
            apply_householder(h, column, false, k + 1, v, tau);
        for (int64_t row = 0; row < h.n; row++)
            apply_householder(h, row, true, k + 1, v, tau);
    }
}

/* A step of the bulge chase: applies a reflector from both sides, and returns the next reflector. That needs
 * a square root and divisions, so it is started as soon as the bulge is ready, and its latency hides behind
 * the remaining rows and columns. */
ALWAYS_INLINE reflector francis_step(matrix h, const sweep_state *sweep, int64_t k, reflector transform,
                                     bool has_third) {
    int64_t column = k;
    int64_t row = min(k + 3, sweep->last);

    /* The entries that the next reflector depends on. */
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

/* An implicit double-shift QR sweep. The last reflector has only two entries. */
ALWAYS_INLINE void francis_sweep(matrix h, const sweep_state *sweep) {
    reflector transform = next_reflector(h, sweep, sweep->first);
    for (int64_t k = sweep->first; k < sweep->last - 1; k++)
        transform = francis_step(h, sweep, k, transform, true);
    francis_step(h, sweep, sweep->last - 1, transform, false);
}

/* An implicit single-shift QR sweep. */
ALWAYS_INLINE void givens_sweep(matrix h, const sweep_state *sweep) {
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
    solve_group(call, first, count, h, (cplx *)at(h, n, 0), reduce_to_hessenberg, francis_sweep,
                first_failure);
}

/* Order 3 gets a copy with constant loop bounds, since loop overhead matters at that size. */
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
    solve_group(call, first, count, h, (cplx *)at(h, n, 0), reduce_to_hessenberg, givens_sweep,
                first_failure);
}

/* A worker's memory holds the matrix, and then n complex eigenvalues. */
static void use_lanes(eigvals_plan *plan) {
    plan->lanes = LANES;
    int64_t parts = plan->is_complex ? 2 : 1;
    plan->worker_bytes = (parts * plan->batch.n + 2) * plan->batch.n * (int64_t)sizeof(real);
    plan->solve = plan->is_complex ? solve_complex : solve_real;
}

#endif
