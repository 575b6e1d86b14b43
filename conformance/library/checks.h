/* Finding an operator's op_check, and using it to make cases, fill inputs and compare results. */
#ifndef CONFORMANCE_LIBRARY_CHECKS_H
#define CONFORMANCE_LIBRARY_CHECKS_H

#include "conformance/suite/op_check.h"

typedef struct checked_op {
    const tn_schema *schema;
    const op_check *check;
    const tn_operator *definition; /* NULL for one of Tenon's own. */
} checked_op;

/* On failure, tn_last_error says why. */
tn_status find_checked_op(tn_context *context, const char *name, checked_op *op);

typedef struct suite_choice {
    tn_dtype dtype;
    bool full;
    uint64_t seed;
    bool for_reference; /* The reference would only be compared with itself, so it gets no large derived
                           cases. */
    depth depth;
    uint32_t kernel_version;
    bool without_combinations; /* They come last, so the other cases keep their numbers. */
} suite_choice;

/* Free the suite's `cases` afterwards. */
case_suite generate_suite(tn_context *context, const checked_op *op, suite_choice choice);

/* Gives a dense tensor the values of one of a case's inputs. */
void fill_case_input(const checked_op *op, const test_case *test, uint32_t index, const tn_tensor *input,
                     random_source *random);

/* The operator's benchmark number `index`. False past the last. */
bool benchmark_at(const checked_op *op, uint32_t index, benchmark *found);

/* The call that `tenon tune` times in a dtype, or NULL if there is none. */
const char *tuning_call(const checked_op *op, tn_dtype dtype);

/* For a call that was read from text: gives the inputs without values a range in which the operator takes its
 * usual path. */
void give_usual_values(const checked_op *op, test_case *test);

/* Whether one backend may rightly give other bits than another. */
bool has_tolerance(const checked_op *op);

/* Compares with the known answers, and then compares every output with the reference's. */
bool compare_result(const checked_op *op, const case_result *result);

#endif
