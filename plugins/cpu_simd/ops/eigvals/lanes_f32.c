/* The solver for small f32 and c64 matrices. */
#define REAL_BITS 32
#include "lanes.h"

void eigvals_use_f32_lanes(eigvals_plan *plan) {
    use_lanes(plan);
}
