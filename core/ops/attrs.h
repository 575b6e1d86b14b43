/* Attributes: from names to schema order, and from the caller's types to the schema's. */
#ifndef CORE_ATTRS_H
#define CORE_ATTRS_H

#include "op.h"

/* Puts named attributes into `values`. With `run_time_only`, any other is an error. */
tn_status attrs_place(const op_type *of, const tn_attr *attrs, uint32_t count, bool run_time_only,
                      tn_value *values);

/* Converts, checks and defaults the values whose fields have all of `flags`. A list that stands for one
 * number points into `values`. */
tn_status attrs_convert(const op_type *of, uint32_t flags, const tn_value *values, tn_value *converted);

#endif
