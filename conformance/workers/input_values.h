/* Finding the input values behind a wrong element. */
#ifndef CONFORMANCE_WORKERS_INPUT_VALUES_H
#define CONFORMANCE_WORKERS_INPUT_VALUES_H

#include "conformance/compare/dense_call.h"

/* Writes the values into the verdict's `inputs`. The verdict must name a wrong element. */
void find_input_values(const case_result *failed);

#endif
