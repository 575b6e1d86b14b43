/* Dtype names and lists. A list ends with 0. */
#ifndef CORE_BASE_DTYPE_H
#define CORE_BASE_DTYPE_H

#include "error.h"

extern const tn_dtype every_dtype[];

/* 0 if there is none of that name. */
tn_dtype dtype_named(const char *name);

/* The name, or words that say that there is none. */
const char *dtype_text(tn_dtype dtype);

bool dtype_in(tn_dtype dtype, const tn_dtype *list);
text dtypes_text(const tn_dtype *list);

#endif
