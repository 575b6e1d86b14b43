/* Finding the input values behind a wrong element. */
#ifndef CONFORM_INPUT_VALUES_H
#define CONFORM_INPUT_VALUES_H

#include "check/dense_call.h"

/* Writes them into the verdict, which must name an element. */
void find_input_values(const case_result *failed);

#endif
