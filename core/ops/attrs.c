#include "attrs.h"

#include <math.h>
#include <string.h>

#include "base/value.h"

static tn_status unknown_attribute(const op_type *op, const char *name) {
    text known = {""};
    for (const tn_field *const *field = op->schema.attrs; *field; field++)
        text_append_item(&known, (*field)->name);
    return invalid("unknown attribute '%.64s'; it has %s", name, known.chars[0] ? known.chars : "none");
}

tn_status attrs_place(const op_type *op, const tn_attr *attrs, uint32_t count, bool run_time_only,
                      tn_value *values) {
    if (count && !attrs)
        return invalid("attr_count is %u, but attrs is NULL", count);

    const tn_field *const *fields = op->schema.attrs;
    uint32_t placed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = attrs[i].name ? attrs[i].name : "(NULL)";
        uint32_t slot = 0;
        while (fields[slot] && strcmp(fields[slot]->name, name) != 0)
            slot++;

        if (!fields[slot])
            return unknown_attribute(op, name);
        if (placed >> slot & 1)
            return invalid("attribute %s is given twice", name);
        if (run_time_only && !(fields[slot]->flags & TN_FIELD_RUN_TIME))
            return invalid("attribute %s is fixed when the plan is prepared", name);

        placed |= 1U << slot;
        values[slot] = attrs[i].value;
    }
    return TN_OK;
}

static bool is_number(tn_value value) {
    return value.type == TN_VALUE_I64 || value.type == TN_VALUE_U64 || value.type == TN_VALUE_F64;
}

/* Each as_ function says whether the value can have that type, and if so converts it in place. */

/* A double must be whole and at most 2^53 in magnitude. A larger double may have lost digits that the caller
 * meant. */
static bool as_integer(tn_value *value, uint32_t type) {
    if (value->type == TN_VALUE_F64 && value->f == floor(value->f) && fabs(value->f) <= 0x1p53)
        *value = tn_i64((int64_t)value->f);
    if (value->type != TN_VALUE_I64 && value->type != TN_VALUE_U64)
        return false;

    bool fits = value->type == type || value->i >= 0;
    *value = (tn_value){.type = type, .i = value->i};
    return fits;
}

static bool as_f64(tn_value *value) {
    if (!is_number(*value))
        return false;
    *value = tn_f64((double)exactly(*value));
    return true;
}

static bool as_bool(tn_value *value) {
    bool is_integer = value->type == TN_VALUE_I64 || value->type == TN_VALUE_U64;
    if (value->type != TN_VALUE_BOOL && !(is_integer && value->u <= 1))
        return false;
    *value = tn_bool(value->i != 0);
    return true;
}

static bool as_dtype(tn_value *value) {
    if (value->type == TN_VALUE_STRING && value->string)
        *value = tn_dtype_value(dtype_named(value->string));
    return value->type == TN_VALUE_DTYPE && value->u <= UINT32_MAX && tn_dtype_name((tn_dtype)value->u);
}

static bool as_list(tn_value *value, const tn_value *original) {
    if (value->type == TN_VALUE_I64)
        *value = tn_list(&original->i, 1);
    return value->type == TN_VALUE_LIST && (value->list || value->count == 0);
}

static bool convert(const tn_value *original, uint64_t type, tn_value *value) {
    *value = *original;
    switch (type) {
    case TN_VALUE_I64:
    case TN_VALUE_U64:
        return as_integer(value, (uint32_t)type);
    case TN_VALUE_F64:
        return as_f64(value);
    case TN_VALUE_NUMBER:
        return is_number(*value);
    case TN_VALUE_BOOL:
        return as_bool(value);
    case TN_VALUE_STRING:
        return value->type == TN_VALUE_STRING && value->string;
    case TN_VALUE_DTYPE:
        return as_dtype(value);
    default:
        return as_list(value, original);
    }
}

tn_status attr_convert(const tn_field *field, const tn_value *value, tn_value *converted) {
    static const char *const expected[] = {
        [TN_VALUE_I64] = "a whole number from -2^63 to 2^63 - 1",
        [TN_VALUE_U64] = "a whole number from 0 to 2^64 - 1",
        [TN_VALUE_F64] = "a number",
        [TN_VALUE_BOOL] = "a bool, or the number 1 or 0",
        [TN_VALUE_STRING] = "a string",
        [TN_VALUE_DTYPE] = "a dtype such as f32 or float32",
        [TN_VALUE_LIST] = "a list of whole numbers",
        [TN_VALUE_NUMBER] = "a number",
    };

    if (convert(value, field->type, converted))
        return TN_OK;
    return invalid("%s is %s; it must be %s", field->name, value_text(*value).chars, expected[field->type]);
}

tn_status attrs_convert(const op_type *op, uint32_t flags, const tn_value *values, tn_value *converted) {
    for (uint32_t slot = 0; op->schema.attrs[slot]; slot++) {
        const tn_field *field = op->schema.attrs[slot];
        if ((field->flags & flags) != flags)
            continue;
        if (given(values[slot]))
            TRY(attr_convert(field, &values[slot], &converted[slot]));
        else if (field->flags & TN_FIELD_OPTIONAL)
            converted[slot] = field->default_value;
        else
            return invalid("attribute %s is required: %s", field->name, field->summary);
    }
    return TN_OK;
}
