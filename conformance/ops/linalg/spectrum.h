/* Measures of how good an eigenvalue is. They use long double, whose range covers the square of any double.
 */
#ifndef CONFORMANCE_OPS_LINALG_SPECTRUM_H
#define CONFORMANCE_OPS_LINALG_SPECTRUM_H

#include <complex.h>

#include "conformance/data/data.h"

typedef long double complex wide_complex;

typedef struct wide_matrix {
    int64_t n;
    wide_complex *entries; /* Row-major, followed by scratch space for the functions below. */
} wide_matrix;

/* Free `entries` afterwards. */
wide_matrix wide_make(int64_t n);

wide_complex wide_element(const tn_tensor *tensor, int64_t index);
void wide_load(wide_matrix target, const tn_tensor *x, int64_t matrix);
long double frobenius_norm(wide_matrix a);

/* Balances as LAPACK's geev does. Indices that a permutation would isolate are left alone. The others are
 * scaled by powers of two until their rows and columns have about the same norm. */
void balance(wide_matrix a);

/* Householder reduction. It is a unitary similarity, which keeps singular values and condition numbers. */
void reduce_to_hessenberg(wide_matrix a);

typedef struct nearness {
    long double
        smallest_singular_value; /* Of H - value I. It is an upper bound, and tight when it is small. */
    long double condition;       /* The condition number of the eigenvalue that is nearest to the value. */
} nearness;

/* Inverse iteration on a Hessenberg matrix. It stops early once the singular value is at most `enough`. */
nearness nearness_of(wide_matrix h, wide_complex value, long double enough);

#endif
