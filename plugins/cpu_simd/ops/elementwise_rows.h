/* The row kernels of some elementwise operators, for the other operators that apply them. */
#ifndef CPU_SIMD_ELEMENTWISE_ROWS_H
#define CPU_SIMD_ELEMENTWISE_ROWS_H

#include "../engine/map.h"

#define add_rows PER_ISA(add_rows)
#define mul_rows PER_ISA(mul_rows)
#define max_rows PER_ISA(max_rows)
#define min_rows PER_ISA(min_rows)
extern const row_fn add_rows[SLOT_COUNT], mul_rows[SLOT_COUNT], max_rows[SLOT_COUNT], min_rows[SLOT_COUNT];

#endif
