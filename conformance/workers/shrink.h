/* Making a failing case simpler, one numbered step at a time. */
#ifndef CONFORMANCE_WORKERS_SHRINK_H
#define CONFORMANCE_WORKERS_SHRINK_H

#include "conformance/data/case.h"

enum { SHRINK_STEPS = 96 };

/* Returns false if the step changes nothing. */
bool shrink_case(test_case *test, int step);

#endif
