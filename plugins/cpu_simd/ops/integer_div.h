/* The integer dtypes of div. */
#ifndef CPU_SIMD_INTEGER_DIV_H
#define CPU_SIMD_INTEGER_DIV_H

#include "../engine/map.h"

/* Makes a plan that map_run_row runs. */
#define prepare_integer_div PER_ISA(prepare_integer_div)
tn_status prepare_integer_div(const tn_call *call, tn_prepared *prepared);

#endif
