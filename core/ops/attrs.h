/* Attributes: from names to schema order, and from the caller's types to the schema's. */
#ifndef CORE_ATTRS_H
#define CORE_ATTRS_H

#include "op.h"

/* Puts named attributes into `values`, in schema order. With `run_time_only`, any but a run-time attribute is
 * an error. */
tn_status attrs_place(const op_type *op, const tn_attr *attrs, uint32_t count, bool run_time_only,
                      tn_value *values);

/* Checks a value, and converts it to the field's type. If a number becomes a list, the list points into
 * `value`. */
tn_status attr_convert(const tn_field *field, const tn_value *value, tn_value *converted);

/* As attr_convert, for each attribute that has all of `flags`. An attribute that is not given gets its
 * default. */
tn_status attrs_convert(const op_type *op, uint32_t flags, const tn_value *values, tn_value *converted);

#endif
