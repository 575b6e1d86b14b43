/* The axes of a case, and the outputs that its call would give. An axis is identified by its length: axes of
 * different operands that have equal lengths must agree, and are resized together. */
#ifndef CONFORMANCE_DATA_GEOMETRY_H
#define CONFORMANCE_DATA_GEOMETRY_H

#include "case.h"

enum { MAX_AXES = 8 };

/* The distinct lengths above 1, in the order in which the inputs have them. */
typedef struct axis_set {
    int count;
    int64_t lengths[MAX_AXES];
} axis_set;

axis_set axes_of(const tn_schema *schema, const test_case *test);

/* A copy of the case in which each length of `old` has become the corresponding length of `new`. */
test_case resized(const tn_schema *schema, const test_case *test, axis_set old, axis_set new);

/* The index of the last axis that has `length`, or -1. */
int32_t axis_with_length(shape dims, int64_t length);

typedef struct call_outline {
    tn_dtype dtypes[TN_MAX_OUTPUTS];
    shape outputs[TN_MAX_OUTPUTS];
    double input_elements, output_elements;
} call_outline;

/* Validates a case's call without making its data. On failure, tn_last_error says why. */
tn_status outline_case(tn_context *context, const tn_schema *schema, const test_case *test,
                       call_outline *outline);

#endif
