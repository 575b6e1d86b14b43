/* The families of matrices that eigvals is tried on. */
#ifndef CONFORMANCE_OPS_LINALG_MATRICES_H
#define CONFORMANCE_OPS_LINALG_MATRICES_H

#include "conformance/data/data.h"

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
    HESSENBERG,
    GRADED_SPECTRUM, /* The entries, and so the eigenvalues, fall along the diagonal. */
    BLOCKS,          /* Cyclic shifts of order 3, each far smaller than the one before. */
    FAMILY_COUNT,
    /* Of order 4, with known eigenvalues. */
    NEARLY_SPLIT_SKEW = FAMILY_COUNT,
    NEARLY_DOUBLE,
    FOURFOLD,
    /* Another family for each matrix of a batch. With the second, some matrices are not finite. */
    MIXED,
    SOME_NOT_FINITE
} family;

const char *family_name(family kind);

/* The size of the eigenvalues of the block that holds one index of a BLOCKS matrix. */
double block_scale(int64_t index, double epsilon);

/* Fills a batch [..., n, n], times `scale`. */
void fill_matrices(const tn_tensor *x, family kind, double scale, random_source *random);

#endif
