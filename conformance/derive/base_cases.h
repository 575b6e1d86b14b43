/* An operator's base cases, grouped so that the derived cases can cover them without repeating themselves.
 *
 * Base cases of one shape class have the same axes in the same places: a row sum is one shape class, and a
 * column sum is another. Base cases of one variant have the same modes, dtypes and optional inputs. */
#ifndef CONFORMANCE_DERIVE_BASE_CASES_H
#define CONFORMANCE_DERIVE_BASE_CASES_H

#include "conformance/suite/op_check.h"

enum { MAX_SHAPE_CLASSES = 14, MAX_VARIANTS = 12 };

typedef struct base_case {
    const test_case *test;
    call_outline outline;
    axis_set axes;
    uint64_t class_hash, variant_hash;
    int ordinary_scalars; /* How many of its scalars are finite, and neither 0 nor 1. */
} base_case;

typedef struct shape_class {
    const base_case *base_cases[MAX_VARIANTS]; /* One for each variant. */
    int count;
} shape_class;

/* The state that the generators in this folder share. */
typedef struct derivation {
    case_suite *suite;
    const op_check *check;
    bool thorough, exhaustive; /* Whether this dtype is checked at least that deeply. */
    bool may_resize;           /* False for a vendor's operator whose samples do not allow other sizes. */
    base_case base_cases[MAX_BASE_CASES];
    shape_class classes[MAX_SHAPE_CLASSES];
    int class_count;
    const base_case *variants[MAX_VARIANTS];
    int variant_count;
    uint32_t turn; /* A counter that rotates through the variants of a shape class. */
} derivation;

/* Groups the suite's base cases. Release the result afterwards. */
derivation *derivation_start(case_suite *suite, const op_check *check, depth wanted);

/* A hash that is equal for cases of one variant. */
uint64_t variant_of(const test_case *test);

/* Puts batch axes in front of an input's axes. Batch axis i has its length from `lengths` if bit i of `kept`
 * is set, and else length 1. */
void add_batch_axes(input_spec *input, shape lengths, uint32_t kept);

/* Validates a case, marks it as derived, and sets its work. False if the case is invalid or empty, or costs
 * more than `max_work`. */
bool admit(const derivation *job, test_case *test, double max_work);

/* Makes the base case with new lengths, and admits it. */
bool resize_base_case(const derivation *job, const base_case *original, axis_set lengths, double max_work,
                      test_case *test);

/* Makes a base case with one axis at `length`. The other axes get the length `others`, or else a small length
 * that is valid and affordable. */
bool stretch_base_case(const derivation *job, const base_case *original, int axis, int64_t length,
                       int64_t others, double max_work, test_case *test);

/* Like stretch_base_case, for the next variant of a shape class that allows those lengths. */
bool stretch_shape_class(derivation *job, const shape_class *stretched, int axis, int64_t length,
                         int64_t others, double max_work, test_case *test);

/* An axis's role is the set of operands that have the axis: bit i for input i, and IN_OUTPUT for the first
 * output. */
uint32_t axis_role(const base_case *original, int axis);
enum { IN_OUTPUT = 1 << TN_MAX_INPUT_FIELDS };

/* How many terms one output element can have, if the operator sums along the axes of `length` and along any
 * axes that the output lacks. */
double max_terms(const derivation *job, const test_case *test, int64_t length);

/* Whether an input has data that the backend gets. */
bool is_data_input(const derivation *job, const test_case *test, uint32_t input);

#endif
