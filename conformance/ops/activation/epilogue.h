/* The tolerance of the operators that end a sum of products with an epilogue:
 *
 *     linear:  y = activation(sum + bias) multiplier + residual
 *     conv:    y = activation(sum + bias + residual)
 *
 * A kernel may round to the dtype after each step, as the separate operators would. */
#ifndef CONFORMANCE_OPS_ACTIVATION_EPILOGUE_H
#define CONFORMANCE_OPS_ACTIVATION_EPILOGUE_H

#include <tenon/params.h>

#include "conformance/suite/normwise.h"

/* The activations are numbered as in <tenon/params.h>. A kernel of linear or conv before version 3 has only
 * the first few. */
enum { EARLY_ACTIVATIONS = TN_ACTIVATION_GELU_TANH + 1, ALL_ACTIVATIONS = TN_ACTIVATION_CLIP + 1 };
static inline int activation_count(const case_suite *suite) {
    return suite->kernel_version >= 3 ? ALL_ACTIVATIONS : EARLY_ACTIVATIONS;
}

/* A clip gets random bounds. */
void set_activation(case_suite *suite, test_case *test, int64_t activation);

/* One of the early activations, and none in half of the cases. */
void set_random_activation(case_suite *suite, test_case *test);

/* One of the others. */
static inline void set_later_activation(case_suite *suite, test_case *test) {
    set_activation(suite, test, random_integer(&suite->random, EARLY_ACTIVATIONS, ALL_ACTIVATIONS - 1));
}

/* Known answers for the later activations and the multiplier. The sums of `test` must be -4, -1, 1 and 8. */
void add_known_epilogues(case_suite *suite, test_case test, uint32_t bias_input);

typedef struct epilogue_spec {
    sum_kind kind;
    double terms; /* The number of products in a float sum. 0 for an integer sum, which is exact until it is
                     scaled. */
    uint32_t bias_input;         /* The index of the bias. The residual and any multiplier follow. */
    int32_t axes_after_bias;     /* How many of y's last axes the bias lacks. */
    bool adds_residual_first;    /* The residual comes before the activation. */
    const tn_tensor *undefined;  /* Optional, in y's shape. Any value passes where this is not 0. */
    const double *factor_errors; /* Optional. What inexact factors add to the bound of each sum. */
} epilogue_spec;

bool compare_with_epilogue(const case_result *result, epilogue_spec epilogue);

#endif
