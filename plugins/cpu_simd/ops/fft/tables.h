/* Factoring a transform into passes, and the tables of twiddles and other roots of unity. */
#ifndef CPU_SIMD_FFT_TABLES_H
#define CPU_SIMD_FFT_TABLES_H

#include "fft.h"

/* Returns `points` if no prime factor is above MAX_RADIX, and otherwise a size for Bluestein's
 * convolution. */
#define transform_size PER_ISA(fft_transform_size)
int64_t transform_size(int64_t points);

/* Chooses the passes and the tables' offsets, for a plan that has its sizes and its path. */
#define place_tables PER_ISA(fft_place_tables)
void place_tables(fft_plan *plan, int64_t lanes);

/* Fills every table except Bluestein's filter, which takes a transform to compute. */
#define fill_tables PER_ISA(fft_fill_tables)
void fill_tables(fft_plan *plan, tn_dtype real_dtype, int64_t lanes);

#endif
