/* Data that makes a long sum or reduction tell on itself. A line is the elements along an input's
 * `line_axis`.
 *
 * The first four hold only multiples of the step `low`, up to `high`. While the magnitudes add up to less
 * than 2^24 steps, an f32 sum is exact in any order, so the result can be compared exactly however long the
 * sum is.
 *
 * - STEPS: positive multiples. If `high` is less than a step, most are 0. A narrow accumulator stalls on
 * them.
 * - CANCELLING: the second half of a line undoes the first, but for a few steps. The total is small enough
 * for any dtype to show that one term was lost, or one partial sum rounded.
 * - LARGE_AND_SMALL: zeros, but for one value that needs the whole mantissa, or for a small one between
 * `high` and -`high`.
 * - LINE_CONSTANT: one odd multiple for each line. It is the other factor, when the above are one factor of a
 *   product.
 * - NEEDLE: values from `low` to `high`, but for one in each line, which is the first literal. Its place is
 * the `needle`-th of those where kernels tend to cut a line, and moves on with each line. */
#ifndef CONFORMANCE_DATA_PATTERNS_H
#define CONFORMANCE_DATA_PATTERNS_H

#include "data.h"

enum { NEEDLE_PLACES = 32 };

void fill_pattern(const tn_tensor *tensor, const input_spec *spec, random_source *random);

#endif
