/* Data on which an error in a long sum or reduction cannot hide. A line is the elements along an input's
 * `line_axis`.
 *
 * The first four fillings hold only multiples of the step `low`, up to about `high`. While the magnitudes add
 * up to less than 2^24 steps, an f32 sum is exact in any order, so the result can be compared exactly however
 * long the sum is.
 *
 * STEPS: positive multiples, on which a narrow accumulator stalls. If `high` is less than a step, some values
 * are 0.
 *
 * CANCELLING: the second half of a line undoes the first, but for a few steps. The total is small enough for
 * any dtype to show that one term was lost, or that one partial sum was rounded.
 *
 * LARGE_AND_SMALL: zeros, but for one value of up to 4 `high` that needs the whole mantissa, or for a small
 * value together with `high` and -`high`.
 *
 * LINE_CONSTANT: one odd multiple for each whole line. In a sum of products, this fills the second factor
 * when the first is CANCELLING or LARGE_AND_SMALL.
 *
 * NEEDLE: values from `low` to `high`, but for one element in each line, the needle, which is the first
 * literal. The needle lies at one of the places where kernels tend to cut a line into chunks. `needle`
 * numbers the place for the first line, and each further line takes the next place. With EVERY_PLACE, line i
 * has it at index i.
 *
 * FEW_TERMS: zeros, but for a few odd multiples of the step at such places, which are the same in every line.
 * Two factors with this filling have sums of a few terms, however long they are, and norms that are hardly
 * larger. So a lost or rounded term shows even under a bound by norms. */
#ifndef CONFORMANCE_DATA_PATTERNS_H
#define CONFORMANCE_DATA_PATTERNS_H

#include "data.h"

/* The places are numbered so that the likeliest come first. Each count includes the ones before it. */
enum {
    LINE_END_PLACES = 2,
    POWER_OF_TWO_PLACES = 4,
    MULTIPLE_OF_4096_PLACES = 6,
    CHUNK_END_PLACES = 11,
    TWO_THREAD_PLACES = 14,
    NEEDLE_PLACES = 32,
    EVERY_PLACE = -1
};

/* The input, with a needle of `value` in each line along `axis`. */
static inline input_spec needle_input(input_spec background, int32_t axis, double value,
                                      int32_t first_place) {
    background.filling = NEEDLE;
    background.line_axis = axis;
    background.literals = LITERALS(value);
    background.needle = first_place;
    return background;
}

void fill_pattern(const tn_tensor *tensor, const input_spec *spec, random_source *random);

#endif
