/* Declared precision: how a plan's arithmetic departs from IEEE's. <tenon/plugin.h> and <tenon/tenon.h>
 * include this file, and docs/precision.md has the bound that each declaration is held to. */
#ifndef TENON_PRECISION_H
#define TENON_PRECISION_H

#include <stdint.h>

enum {
    /* Subnormal operands, partial results and results may be zero. */
    TN_PRECISION_FLUSH = 1,

    /* The error of a sum is bounded by the 2-norms of its own two factors, and not by its terms. */
    TN_PRECISION_NORMWISE = 2,

    /* The error of a sum is bounded by the norms of the whole image or matrix, within which a NaN or an
     * infinity may spread. This is for textbook Winograd, FFT tiles and Strassen. */
    TN_PRECISION_MIXES = 4
};

typedef struct tn_precision {
    uint32_t size;
    uint32_t flags;

    /* The significant bits that the factors of a product keep, rounded or truncated: 8 for bf16, and 11 for
     * tf32. With TN_PRECISION_NORMWISE they count from the factor's 2-norm, as in fixed point. 0 is all, and
     * any other value is from 2 to 53, or with either flag of norms from 8. */
    int32_t operand_bits;
    int32_t : 32;

    /* The largest error of exp, tanh, erf and their kin, relative to the result, or for gelu to x. 0 is the
     * usual bound, and the limit is 1/8. */
    double function_error;
} tn_precision;

#endif
