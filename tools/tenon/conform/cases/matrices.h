/* The families of matrices that eigvals is tried on. */
#ifndef CONFORM_CASES_MATRICES_H
#define CONFORM_CASES_MATRICES_H

#include "../data.h"

/* Those up to SOME_ZERO_LINES are the kinds that LAPACK's geev tests use. */
typedef enum family {
    ZEROS,
    IDENTITY,
    JORDAN,
    DIAGONAL,
    UNITARY_SIMILAR,
    ILL_SIMILAR,
    RANDOM,
    SOME_ZERO_LINES,
    POSITIVE,
    SYMMETRIC,
    SKEW,
    TRIANGULAR,
    SPARSE,
    GRADED,
    COMPANION,
    CYCLIC,
    FAMILY_COUNT,
    /* Of order 4, with known eigenvalues. */
    NEARLY_SPLIT_SKEW = FAMILY_COUNT,
    NEARLY_DOUBLE,
    FOURFOLD,
    /* Another family for each matrix of a batch. With the second, some matrices are not finite. */
    MIXED,
    SOME_NOT_FINITE
} family;

const char *family_name(family of);

/* Fills a batch [..., n, n], times `scale`. */
void fill_matrices(const tn_tensor *x, family of, double scale, random_source *random);

#endif
