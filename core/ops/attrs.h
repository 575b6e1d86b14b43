/* Attributes: from names to schema order, and from the caller's types to the schema's. */
#ifndef CORE_ATTRS_H
#define CORE_ATTRS_H

#include "op.h"

/* Puts named attributes into `values`. With `run_time_only`, any other is an error. */
tn_status attrs_place(const op_type *op, const tn_attr *attrs, uint32_t count, bool run_time_only,
                      tn_value *values);

/* Checks one value, and gives it its field's type. A list that stands for one number points into `value`. */
tn_status attr_convert(const tn_field *field, const tn_value *value, tn_value *converted);

/* The same for the fields that have all of `flags`. Those that are not given get their defaults. */
tn_status attrs_convert(const op_type *op, uint32_t flags, const tn_value *values, tn_value *converted);

#endif
