/* The eigenvalue solver is written once, over a type `real` that holds one entry of several matrices, one in
 * each lane. Masks let each lane deflate, shift and stop as it would alone, so no result depends on a
 * neighbour.
 *
 * lanes_f32.c and lanes_f64.c make `real` a full vector, for small matrices. large.c gives it one double, and
 * brings its own reduction and sweeps, which are vectorised along the rows instead. */
#ifndef CPU_SIMD_EIGVALS_SOLVER_H
#define CPU_SIMD_EIGVALS_SOLVER_H

#include <tenon/kernel/eigvals.h>
#include <tenon/kernel/loop.h>

#include "../../engine/vec.h"

enum { LARGEST_IN_LANES = 32 };

typedef struct eigvals_plan {
    tn_eigvals_batch batch;
    bool is_complex;
    tn_dtype part_dtype;
    int64_t lanes, groups_per_task, worker_bytes;
    /* Solves `count` matrices from `first` on, at most `lanes`, in `memory`. */
    void (*solve)(const tn_call *call, int64_t first, int64_t count, void *memory, uint64_t *first_failure);
} eigvals_plan;

/* Each sets lanes, worker_bytes and solve. */
#define eigvals_use_f32_lanes PER_ISA(eigvals_use_f32_lanes)
void eigvals_use_f32_lanes(eigvals_plan *plan);
#define eigvals_use_f64_lanes PER_ISA(eigvals_use_f64_lanes)
void eigvals_use_f64_lanes(eigvals_plan *plan);
#define eigvals_use_large PER_ISA(eigvals_use_large)
void eigvals_use_large(eigvals_plan *plan);

#endif
