/* The bounds of the products that end with a bias, an activation and a residual. Each step may be rounded to
 * the dtype, as the plain operators would do. */
#ifndef CONFORMANCE_OPS_ACTIVATION_ENDING_JUDGE_H
#define CONFORMANCE_OPS_ACTIVATION_ENDING_JUDGE_H

#include "conformance/suite/op_check.h"

/* Sets the attribute, to none in half of the cases. */
void set_random_activation(case_suite *suite, test_case *test);

typedef struct product_ending {
    double terms;            /* In a sum of floats. 0 for a sum that is exact, and then scaled. */
    uint32_t bias_input;     /* The residual is the next. */
    int32_t axes_after_bias; /* How many of y's last axes the bias lacks. */
    bool adds_residual_first;
} product_ending;

bool judge_ending(const case_result *result, product_ending form);

#endif
