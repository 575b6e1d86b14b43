/* The solver for small f64 and c128 matrices. */
#define REAL_BITS 64
#include "lanes.h"

void eigvals_use_f64_lanes(eigvals_plan *plan) {
    use_lanes(plan);
}
