/* Attribute values. */
#ifndef CORE_BASE_VALUE_H
#define CORE_BASE_VALUE_H

#include "error.h"

/* A number, exactly: long double has at least 64 bits of precision. */
long double exactly(tn_value number);

/* A number rounded once to a float dtype. */
double round_to_float(tn_value number, tn_dtype dtype);

/* A number or other value as people would type it. */
text value_text(tn_value value);

#endif
