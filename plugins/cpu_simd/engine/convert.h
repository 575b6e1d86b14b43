/* Rows that convert between any two real dtypes, as the cast operator does. */
#ifndef CPU_SIMD_CONVERT_H
#define CPU_SIMD_CONVERT_H

#include "map.h"

/* Its arguments are a row_dtypes. Only a row between f32 and a 16-bit float needs none. */
#define converting_row PER_ISA(converting_row)
row_fn converting_row(tn_dtype target, tn_dtype source);

/* It works forward, so a narrower target may start where the source does, and a wider one may end there. */
static inline void convert_elements(char *target, tn_dtype target_dtype, const char *source,
                                    tn_dtype source_dtype, int64_t count) {
    row_dtypes dtypes = {.target = target_dtype, .source = source_dtype};
    converting_row(target_dtype, source_dtype)(OPERANDS(target, (char *)source), count, &dtypes, 0);
}

#endif
