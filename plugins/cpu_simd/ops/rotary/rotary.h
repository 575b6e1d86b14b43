/* The kernel of rotary_embedding, in f32 and in f64: (a, b) becomes (a cos - b sin, a sin + b cos). */
#ifndef CPU_SIMD_ROTARY_H
#define CPU_SIMD_ROTARY_H

#include "../../engine/converted.h"

/* Some heads of one token, with a row for each head. Index 0 has the pairs' first values, and 1 their second.
 */
typedef struct rotation {
    row_view x[2], y[2];
    const char *cosines, *sines;
    int64_t heads, pairs;
} rotation;

typedef struct rotary_kernels {
    void (*rotate)(const rotation *args);
} rotary_kernels;

DECLARE_PER_REAL(rotary_kernels, rotary_kernels);

#endif
