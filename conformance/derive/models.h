/* An operator's models, sorted so that the derived cases can cover them without repeating themselves.
 *
 * Models of one form have the same axes in the same places: a row sum is one form, and a column sum another.
 * Models of one variant have the same modes, dtypes and optional inputs. */
#ifndef CONFORMANCE_DERIVE_MODELS_H
#define CONFORMANCE_DERIVE_MODELS_H

#include "conformance/suite/op_check.h"

enum { MAX_FORMS = 14, MAX_VARIANTS = 12 };

typedef struct model {
    const test_case *test;
    call_outline outline;
    axis_set axes;
    uint64_t form, variant;
    int ordinary_scalars; /* Those that it gives, with a value other than 0 or 1. */
} model;

typedef struct form {
    const model *models[MAX_VARIANTS]; /* Of different variants. */
    int count;
} form;

typedef struct derivation {
    case_suite *suite;
    const op_check *check;
    bool thorough, exhaustive; /* At least that depth. */
    bool may_resize;           /* A vendor has to allow that. */
    model models[MAX_MODELS];
    form forms[MAX_FORMS];
    int form_count;
    const model *variants[MAX_VARIANTS];
    int variant_count;
    uint32_t turn; /* Moves on with each case, so that variants take turns. */
} derivation;

/* Release it afterwards. */
derivation *derivation_start(case_suite *suite, const op_check *check, depth wanted);

/* Equal for cases of one variant. */
uint64_t variant_of(const test_case *test);

/* Puts axes in front of an input's. Each has the next of `lengths` if `kept` has its bit, and else length 1.
 */
void add_batch_axes(input_spec *input, shape lengths, uint32_t kept);

/* Validates a case, and sets its work. False if it is invalid, or costs more than `max_work`. */
bool admit(const derivation *plan, test_case *test, double max_work);

/* The model with new lengths. */
bool resize_model(const derivation *plan, const model *original, axis_set lengths, double max_work,
                  test_case *test);

/* A model with one axis at `length`. The others are cut to `others`, or as near to that as is valid and
 * affordable. */
bool stretch_model(const derivation *plan, const model *original, int axis, int64_t length, int64_t others,
                   double max_work, test_case *test);

/* The same for the next variant of a form that allows it. */
bool stretch_form(derivation *plan, const form *stretched, int axis, int64_t length, int64_t others,
                  double max_work, test_case *test);

/* In which operands an axis occurs, as bits: the inputs and then the first output. */
uint32_t axis_role(const model *original, int axis);
enum { IN_OUTPUT = 1 << TN_MAX_INPUT_FIELDS };

/* How many terms one output can have, if the operator sums along the axes of `length` and any that it drops.
 */
double max_terms(const derivation *plan, const test_case *test, int64_t length);

/* Whether an input has data that the backend gets. */
bool is_data_input(const derivation *plan, const test_case *test, uint32_t input);

#endif
