/* The tolerance of the operators that end a sum of products with an epilogue:
 *
 *     linear:  y = activation(sum + bias) + residual
 *     conv:    y = activation(sum + bias + residual)
 *
 * A kernel may round to the dtype after each step, as the separate operators would. */
#ifndef CONFORMANCE_OPS_ACTIVATION_EPILOGUE_H
#define CONFORMANCE_OPS_ACTIVATION_EPILOGUE_H

#include "conformance/suite/normwise.h"

/* Sets the attribute "activation" at random, to "none" in half of the cases. */
void set_random_activation(case_suite *suite, test_case *test);

typedef struct epilogue_spec {
    sum_kind kind;
    double terms; /* The number of products in a float sum. 0 for an integer sum, which is exact until it is
                     scaled. */
    uint32_t bias_input;        /* The index of the bias. The residual is the next input. */
    int32_t axes_after_bias;    /* How many of y's last axes the bias lacks. */
    bool adds_residual_first;   /* The residual comes before the activation. */
    const tn_tensor *undefined; /* Optional, in y's shape. Any value passes where this is not 0. */
} epilogue_spec;

bool compare_with_epilogue(const case_result *result, epilogue_spec epilogue);

#endif
