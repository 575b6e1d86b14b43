/* A check on a whole result, for a plan that rounds its factors after a transform. Each element's bound is
 * then an eighth of the norms in bf16, which would pass a result that is a tenth too large. But rounding
 * errors do not follow the result, and a wrong scale does. */
#ifndef CONFORMANCE_LIBRARY_GAIN_H
#define CONFORMANCE_LIBRARY_GAIN_H

#include "conformance/suite/op_check.h"

/* Passes any result of another kind of plan, or of data that is not known to be random. */
bool compare_gain(const op_check *check, const case_result *result);

#endif
