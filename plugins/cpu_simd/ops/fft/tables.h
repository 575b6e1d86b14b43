/* Factoring a transform's size, and the tables of its roots of unity. */
#ifndef CPU_SIMD_FFT_TABLES_H
#define CPU_SIMD_FFT_TABLES_H

#include "fft.h"

/* The points themselves if their factors are small, and else a size for their convolution. */
#define computed_size PER_ISA(fft_computed_size)
int64_t computed_size(int64_t points);

/* Chooses the passes of a plan that has its sizes and its path, and places its tables. */
#define place_tables PER_ISA(fft_place_tables)
void place_tables(fft_plan *plan, int64_t lanes);

/* All but the filter. */
#define fill_tables PER_ISA(fft_fill_tables)
void fill_tables(fft_plan *plan, tn_dtype real_dtype, int64_t lanes);

#endif
