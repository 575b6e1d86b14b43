/* Reading the description of one tensor: DTYPE[SHAPE]:[STRIDES]{VALUES}@LOW:HIGH, where only a shape or
 * values must be there. */
#ifndef CONFORMANCE_DATA_TENSOR_TEXT_H
#define CONFORMANCE_DATA_TENSOR_TEXT_H

#include "case.h"

/* Returns NULL, or what is wrong, in words that can follow the quoted description. `under_test` is the dtype
 * that T stands for, or 0. */
const char *read_tensor_text(const char *word, tn_dtype under_test, input_spec *tensor);

#endif
