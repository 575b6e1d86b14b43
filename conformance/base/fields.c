#include "fields.h"

#include <string.h>

uint32_t count_fields(const tn_field *const *fields) {
    uint32_t count = 0;
    while (fields[count])
        count++;
    return count;
}

int find_field(const tn_field *const *fields, const char *name, size_t length) {
    for (int i = 0; fields[i]; i++)
        if (strlen(fields[i]->name) == length && strncmp(fields[i]->name, name, length) == 0)
            return i;
    return -1;
}

const tn_field *input_field(const tn_schema *schema, uint32_t index) {
    uint32_t count = count_fields(schema->inputs);
    if (index < count)
        return schema->inputs[index];

    const tn_field *last = schema->inputs[count - 1];
    return last->flags & TN_FIELD_VARIADIC && index < TN_MAX_INPUTS ? last : NULL;
}

bool is_host_input(const tn_schema *schema, uint32_t index) {
    return input_field(schema, index)->flags & TN_FIELD_HOST;
}

uint32_t required_outputs(const tn_schema *schema) {
    uint32_t count = 0;
    while (schema->outputs[count] && !(schema->outputs[count]->flags & TN_FIELD_OPTIONAL))
        count++;
    return count;
}

bool has_dtype(const tn_schema *schema, tn_dtype dtype) {
    for (const tn_dtype *listed = schema->dtypes; *listed; listed++)
        if (*listed == dtype)
            return true;
    return false;
}

tn_dtype primary_dtype(const tn_schema *schema) {
    return has_dtype(schema, TN_F32) ? TN_F32 : schema->dtypes[0];
}
