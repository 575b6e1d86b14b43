/* Dtype names and lists. A list ends with 0. */
#ifndef CORE_BASE_DTYPE_H
#define CORE_BASE_DTYPE_H

#include "error.h"

extern const tn_dtype every_dtype[];

/* 0 if no dtype has the name. */
tn_dtype dtype_named(const char *name);

/* The dtype's name, or "an unknown dtype". */
const char *dtype_text(tn_dtype dtype);

bool dtype_in(tn_dtype dtype, const tn_dtype *list);
text dtypes_text(const tn_dtype *list);

#endif
