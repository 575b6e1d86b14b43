/* The families of matrices that eigvals is tried on. */
#ifndef CONFORMANCE_OPS_LINALG_MATRICES_H
#define CONFORMANCE_OPS_LINALG_MATRICES_H

#include "conformance/data/data.h"

/* The families up to SOME_ZERO_LINES are those that LAPACK's geev tests use. */
typedef enum matrix_family {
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
    HESSENBERG,
    GRADED_SPECTRUM, /* The entries, and so the eigenvalues, fall along the diagonal. */
    BLOCKS,          /* Cyclic shifts of order 3, each far smaller than the one before. */
    FAMILY_COUNT,

    /* Of order 4, with known eigenvalues. */
    NEARLY_SPLIT_SKEW = FAMILY_COUNT,
    NEARLY_DOUBLE,
    FOURFOLD,

    /* A random family for each matrix of a batch. With SOME_NOT_FINITE, some matrices also hold a NaN or an
     * infinity. */
    MIXED,
    SOME_NOT_FINITE
} matrix_family;

/* The magnitude of the eigenvalues of the block that holds row `index` of a BLOCKS matrix. */
double block_scale(int64_t index, double epsilon);

/* Fills a batch [..., n, n], times `scale`. */
void fill_matrices(const tn_tensor *x, matrix_family kind, double scale, random_source *random);

#endif
