/* The cases of frame and frame_grad, which share their geometries. */
#ifndef CONFORMANCE_OPS_SIGNAL_FRAMING_CASES_H
#define CONFORMANCE_OPS_SIGNAL_FRAMING_CASES_H

#include "conformance/suite/op_check.h"

/* The kind of the cases that also check the adjoint identity. */
enum { ADJOINT = 1 };

void add_framing_cases(case_suite *suite);

#endif
