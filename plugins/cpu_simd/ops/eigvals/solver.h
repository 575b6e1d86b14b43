/* The eigenvalues of a general matrix, by the steps of LAPACK's xGEEV:
 *
 *     balance                                          balance.h
 *     reduce to Hessenberg form, by Householder        lanes.h or large.c
 *     shifted QR sweeps, until all blocks deflate      qr.h, sweep.h
 *     read the eigenvalues off the 1x1 and 2x2 blocks  eigenvalues_2x2.h
 *
 * The solver is written once, over a type `real` that holds the same entry of several matrices, with a matrix
 * in each lane. Masks let each lane deflate, shift and stop as it would alone, so no result depends on a
 * neighbour.
 *
 * lanes_f32.c and lanes_f64.c make `real` a full vector, for small matrices. large.c makes it a single
 * double, and has a Hessenberg reduction and sweeps that are vectorised along the rows instead. */
#ifndef CPU_SIMD_EIGVALS_SOLVER_H
#define CPU_SIMD_EIGVALS_SOLVER_H

#include <tenon/kernel/eigvals.h>
#include <tenon/kernel/loop.h>

#include "../../engine/vec.h"

enum { MAX_ORDER_IN_LANES = 32 };

typedef struct eigvals_plan {
    tn_eigvals_batch batch;
    bool is_complex;
    tn_dtype part_dtype; /* Of a real or an imaginary part. */
    int64_t lanes, groups_per_task, worker_bytes;

    /* Solves `count` matrices, at most `lanes`, from matrix `first` on. `memory` has `worker_bytes`. */
    void (*solve)(const tn_call *call, int64_t first, int64_t count, void *memory, uint64_t *first_failure);
} eigvals_plan;

/* Each of these chooses a solver, by setting the plan's lanes, worker_bytes and solve. */
#define eigvals_use_f32_lanes PER_ISA(eigvals_use_f32_lanes)
void eigvals_use_f32_lanes(eigvals_plan *plan);
#define eigvals_use_f64_lanes PER_ISA(eigvals_use_f64_lanes)
void eigvals_use_f64_lanes(eigvals_plan *plan);
#define eigvals_use_large PER_ISA(eigvals_use_large)
void eigvals_use_large(eigvals_plan *plan);

#endif
