#include "attrs.h"

#include <math.h>
#include <string.h>

static tn_status unknown_attribute(const op_type *of, const char *name) {
    text known = {""};
    for (const tn_field *const *field = of->schema.attrs; *field; field++)
        text_append_item(&known, (*field)->name);
    return invalid("unknown attribute '%.64s'; it has %s", name, known.chars[0] ? known.chars : "none");
}

tn_status attrs_place(const op_type *of, const tn_attr *attrs, uint32_t count, bool run_time_only,
                      tn_value *values) {
    if (count && !attrs)
        return invalid("attr_count is %u, but attrs is NULL", count);
    const tn_field *const *fields = of->schema.attrs;
    uint32_t placed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const char *name = attrs[i].name ? attrs[i].name : "(NULL)";
        uint32_t slot = 0;
        while (fields[slot] && strcmp(fields[slot]->name, name) != 0)
            slot++;
        if (!fields[slot])
            return unknown_attribute(of, name);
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

/* A double must be whole and below 2^53: a larger one has already lost the digits that the caller meant. */
static bool to_integer(tn_value value, uint32_t type, tn_value *to) {
    if (value.type == TN_VALUE_F64 && value.f == floor(value.f) && fabs(value.f) <= 0x1p53)
        value = tn_i64((int64_t)value.f);
    *to = (tn_value){.type = type, .i = value.i};
    return (value.type == TN_VALUE_I64 || value.type == TN_VALUE_U64) && (value.type == type || value.i >= 0);
}

/* Returns what the value should have been, or NULL if it fits. */
static const char *convert(const tn_value *from, uint64_t type, tn_value *to) {
    tn_value value = *to = *from;
    switch (type) {
    case TN_VALUE_I64:
        return to_integer(value, TN_VALUE_I64, to) ? NULL : "a whole number from -2^63 to 2^63 - 1";
    case TN_VALUE_U64:
        return to_integer(value, TN_VALUE_U64, to) ? NULL : "a whole number from 0 to 2^64 - 1";
    case TN_VALUE_F64:
        *to = tn_f64(value.type == TN_VALUE_F64   ? value.f
                     : value.type == TN_VALUE_I64 ? (double)value.i
                                                  : (double)value.u);
        return is_number(value) ? NULL : "a number";
    case TN_VALUE_NUMBER:
        return is_number(value) ? NULL : "a number";
    case TN_VALUE_BOOL:
        *to = tn_bool(value.i != 0);
        return value.type == TN_VALUE_BOOL || (value.type != TN_VALUE_F64 && is_number(value) && value.u <= 1)
                   ? NULL
                   : "a bool, or the number 1 or 0";
    case TN_VALUE_STRING:
        return value.type == TN_VALUE_STRING && value.string ? NULL : "a string";
    case TN_VALUE_DTYPE:
        if (value.type == TN_VALUE_STRING && value.string)
            *to = tn_dtype_value(dtype_named(value.string));
        return to->type == TN_VALUE_DTYPE && to->u <= UINT32_MAX && tn_dtype_name((tn_dtype)to->u)
                   ? NULL
                   : "a dtype such as f32 or float32";
    default:
        if (value.type == TN_VALUE_I64)
            *to = tn_list(&from->i, 1);
        return to->type == TN_VALUE_LIST && (to->list || !to->count) ? NULL : "a list of whole numbers";
    }
}

tn_status attrs_convert(const op_type *of, uint32_t flags, const tn_value *values, tn_value *converted) {
    for (uint32_t slot = 0; of->schema.attrs[slot]; slot++) {
        const tn_field *field = of->schema.attrs[slot];
        if ((field->flags & flags) != flags)
            continue;
        if (!given(values[slot]) && !(field->flags & TN_FIELD_OPTIONAL))
            return invalid("attribute %s is required: %s", field->name, field->summary);
        converted[slot] = field->default_value;
        const char *expected =
            given(values[slot]) ? convert(&values[slot], field->type, &converted[slot]) : NULL;
        if (expected)
            return invalid("%s is %s; it must be %s", field->name, value_text(values[slot]).chars, expected);
    }
    return TN_OK;
}
