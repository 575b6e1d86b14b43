/* Measures of how good an eigenvalue is, in long double, whose range also covers the squares of any double.
 */
#ifndef CONFORMANCE_OPS_LINALG_SPECTRUM_H
#define CONFORMANCE_OPS_LINALG_SPECTRUM_H

#include <complex.h>

#include "conformance/data/data.h"

typedef long double complex wide;

typedef struct wide_matrix {
    int64_t n;
    wide *entries; /* Row-major, with room after them for the functions below. */
} wide_matrix;

/* Free `entries` afterwards. */
wide_matrix wide_make(int64_t n);

wide wide_element(const tn_tensor *tensor, int64_t index);
void wide_load(wide_matrix target, const tn_tensor *x, int64_t matrix);
long double frobenius_norm(wide_matrix a);

/* As geev does it: indices that a permutation would isolate are left alone, and the others are scaled by
 * powers of two until their rows and columns have about the same norm. */
void balance(wide_matrix a);

/* By a unitary similarity, which keeps singular values and condition numbers. */
void reduce_to_hessenberg(wide_matrix a);

typedef struct nearness {
    long double smallest_singular_value; /* Of H - value I. An upper bound that is tight for small ones. */
    long double condition;               /* Of the eigenvalue that is next to the value. */
} nearness;

/* Inverse iteration on a Hessenberg matrix. It stops early once the singular value is at most `enough`. */
nearness nearness_of(wide_matrix h, wide value, long double enough);

#endif
