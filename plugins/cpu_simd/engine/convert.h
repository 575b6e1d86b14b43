/* Row kernels that convert between any two real dtypes, as the cast operator does. */
#ifndef CPU_SIMD_CONVERT_H
#define CPU_SIMD_CONVERT_H

#include "map.h"

/* The returned kernel's arguments are a row_dtypes. They may be NULL between f32 and a 16-bit float. */
#define converting_row PER_ISA(converting_row)
row_fn converting_row(tn_dtype target, tn_dtype source);

/* Converts in rising order, so the arrays may overlap: a narrower target may start where the source starts,
 * and a wider target may end where the source ends. */
static inline void convert_elements(char *target, tn_dtype target_dtype, const char *source,
                                    tn_dtype source_dtype, int64_t count) {
    row_dtypes dtypes = {.target = target_dtype, .source = source_dtype};
    converting_row(target_dtype, source_dtype)(OPERANDS(target, (char *)source), count, &dtypes, 0);
}

#endif
