/* Questions about a schema's fields. */
#ifndef CONFORMANCE_BASE_FIELDS_H
#define CONFORMANCE_BASE_FIELDS_H

#include <stdbool.h>

#include <tenon/operator.h>
#include <tenon/tenon.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Buffer sizes, including the terminating zero. */
enum { OP_NAME_SIZE = 96, FIELD_NAME_SIZE = 48 };

uint32_t count_fields(const tn_field *const *fields);

/* The index of the field with a name of `length` bytes, or -1. */
int find_field(const tn_field *const *fields, const char *name, size_t length);

/* The field of an input, or NULL past the last input. A variadic field also serves all later indices. */
const tn_field *input_field(const tn_schema *schema, uint32_t index);

/* Whether an input stays in host memory. */
bool is_host_input(const tn_schema *schema, uint32_t index);

/* The number of required outputs, which come before the optional outputs. */
uint32_t required_outputs(const tn_schema *schema);

bool has_dtype(const tn_schema *schema, tn_dtype dtype);

/* The dtype that represents an operator: f32 if the operator takes it, or else the first that is listed. */
tn_dtype primary_dtype(const tn_schema *schema);

#endif
