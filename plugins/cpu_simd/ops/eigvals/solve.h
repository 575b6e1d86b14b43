/* The solver's steps for a group of matrices, from x to w, and the Householder reflector that both Hessenberg
 * reductions use. */
#ifndef CPU_SIMD_EIGVALS_SOLVE_H
#define CPU_SIMD_EIGVALS_SOLVE_H

#include "../../engine/tile.h"
#include "balance.h"
#include "qr.h"

/* The dtype of the tensors' real parts. It is a constant in the lane solvers. The large solver always
 * computes in double, and takes either precision. */
ALWAYS_INLINE tn_dtype part_dtype_of(const eigvals_plan *plan) {
    if (LANES == 1)
        return plan->part_dtype;
    return REAL_BITS == 32 ? TN_F32 : TN_F64;
}

/* Loads `count` matrices, with a matrix in each lane. The other lanes get zero matrices, which need no
 * sweeps. */
ALWAYS_INLINE void load_matrices(const tn_call *call, int64_t first, int64_t count, matrix h) {
    const eigvals_plan *plan = call->plan;
    const int64_t part_size = tn_dtype_size(part_dtype_of(plan));
    const int64_t width = h.n * h.parts;
    char *x = call->inputs[0]->data;
    if (count < LANES)
        memset(h.entries, 0, (size_t)(h.n * width) * sizeof(real));

    /* Dense matrices at a constant distance are a single transpose. */
    bool dense =
        plan->batch.column_stride == part_size * h.parts && plan->batch.row_stride == part_size * width;
    if (LANES > 1 && plan->batch.loop.rank <= 1 && dense) {
        int64_t matrix_stride = plan->batch.loop.axes[0].stride[1];
        tile_copy(tile_at(h.entries, sizeof(real), part_size),
                  tile_at(x + first * matrix_stride, part_size, matrix_stride), h.n * width, count,
                  part_size);
        return;
    }

    for (int lane = 0; lane < count; lane++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->batch.loop, 0, first + lane, offsets);
        for (int64_t row = 0; row < h.n; row++)
            for (int64_t i = 0; i < width; i++) {
                const void *source = x + offsets[1] + row * plan->batch.row_stride +
                                     i / h.parts * plan->batch.column_stride + i % h.parts * part_size;
                LANE(at(h, row, 0)[i], lane) =
                    part_size == 4 ? *(const float *)source : (scalar) * (const double *)source;
            }
    }
}

ALWAYS_INLINE void store_values(const tn_call *call, int64_t first, int64_t count, const cplx *values) {
    const eigvals_plan *plan = call->plan;
    const tn_dtype dtype = part_dtype_of(plan);
    const int64_t part_size = tn_dtype_size(dtype);
    char *w = call->outputs[0]->data;

    if (LANES > 1 && count == LANES && plan->batch.loop.rank == 1 &&
        plan->batch.value_stride == 2 * part_size) {
        int64_t matrix_stride = plan->batch.loop.axes[0].stride[0];
        tile_copy(tile_at(w + first * matrix_stride, matrix_stride, part_size),
                  tile_at(values, part_size, sizeof(real)), LANES, 2 * plan->batch.n, part_size);
        return;
    }

    for (int lane = 0; lane < count; lane++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->batch.loop, 0, first + lane, offsets);
        for (int64_t k = 0; k < plan->batch.n; k++) {
            char *target = w + offsets[0] + k * plan->batch.value_stride;
            tn_store_float(target, dtype, LANE(values[k].re, lane));
            tn_store_float(target + part_size, dtype, LANE(values[k].im, lane));
        }
    }
}

/* Notes the first failure, and writes the optional info output. */
ALWAYS_INLINE void store_info(const tn_call *call, int64_t first, int64_t count, mask info,
                              uint64_t *first_failure) {
    const eigvals_plan *plan = call->plan;
    if (any(info))
        for (int lane = 0; lane < count; lane++)
            tn_eigvals_note(first_failure, first + lane, (int32_t)LANE(info, lane));

    if (!call->outputs[1])
        return;
    for (int lane = 0; lane < count; lane++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&plan->batch.loop, 0, first + lane, offsets);
        *(int32_t *)((char *)call->outputs[1]->data + offsets[2]) = (int32_t)LANE(info, lane);
    }
}

/* `values` has room for n eigenvalues. The Hessenberg reduction uses it as scratch. */
ALWAYS_INLINE void solve_group(const tn_call *call, int64_t first, int64_t count, matrix h, cplx *values,
                               void (*reduce_to_hessenberg)(matrix h, cplx *scratch),
                               void (*run_sweep)(matrix h, const sweep_state *sweep),
                               uint64_t *first_failure) {
    load_matrices(call, first, count, h);
    unscaling scales = balance(h);
    reduce_to_hessenberg(h, values);
    mask failed = qr_iterate(h, run_sweep);
    read_eigenvalues(h, values);

    /* Undo the balancing's scales. A failed lane gets NaNs. */
    for (int64_t k = 0; k < h.n; k++) {
        real second = PICK(WHERE(INTEGER(k) < scales.coupled), scales.second, REAL(1));
        cplx value = cscale(cscale(values[k], second), scales.first);
        /* Adding zero drops the sign of a zero. */
        values[k] = cselect(scales.finite & ~failed, (cplx){value.re + ZERO, value.im + ZERO},
                            (cplx){REAL(NAN), REAL(NAN)});
    }

    mask info = (~scales.finite & TN_EIGVALS_NOT_FINITE) | (failed & TN_EIGVALS_NO_CONVERGENCE);
    store_values(call, first, count, values);
    store_info(call, first, count, info, first_failure);
}

/* Finds the Householder reflector I - tau v v* that clears column k below the subdiagonal. With x as the
 * column from row k + 1 on:
 *
 *     v = x + phase(x[0]) |x| e0,  tau = 2 / |v|^2
 *
 * It updates the column, fills v from index k + 1 on, and returns tau, which is 0 in a lane whose column is
 * already clear. */
ALWAYS_INLINE real householder(matrix h, int64_t k, matrix v) {
    real below = ZERO, squares = ZERO;
    for (int64_t i = k + 2; i < h.n; i++)
        below = vmax(below, abs1_at(h, i, k));
    mask active = WHERE(below != ZERO);

    /* Move the column to v, scaled so that its squares neither overflow nor underflow. */
    real scale = power_of_two(vmax(below, abs1_at(h, k + 1, k)));
    real inv_scale = reciprocal_of_power(scale);
    for (int64_t i = k + 1; i < h.n; i++) {
        cplx x = cscale(entry(h, i, k), inv_scale);
        set_entry(v, 0, i, x);
        if (i > k + 1) {
            squares = add_abs_squared(squares, x, h.parts);
            set_entry(h, i, k, (cplx){ZERO, ZERO});
        }
    }

    cplx head = entry(v, 0, k + 1);
    cplx phase = {with_sign_of(REAL(1), head.re), ZERO};
    real norm = vsqrt(add_abs_squared(squares, head, h.parts));
    real head_size = vabs(head.re);
    if (h.parts == 2) {
        real head_scale = power_of_two(abs1(head));
        cplx normal = cscale(head, reciprocal_of_power(head_scale));
        real modulus = vsqrt(madd(normal.re, normal.re, normal.im * normal.im));
        phase = cselect(WHERE(modulus != ZERO), cscale(normal, 1 / modulus), phase);
        head_size = modulus * head_scale;
    }

    set_entry(v, 0, k + 1, cscale(phase, head_size + norm));
    set_entry(h, k + 1, k, cselect(active, cscale(phase, -norm * scale), entry(h, k + 1, k)));

    /* tau comes from v as it was rounded, so that the reflector stays unitary. */
    return only_where(active, 2 / add_abs_squared(squares, entry(v, 0, k + 1), h.parts));
}

#endif
