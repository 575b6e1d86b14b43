#include "value.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <tenon/kernel/convert.h>

#include "tensor.h"

long double exactly(tn_value number) {
    if (number.type == TN_VALUE_F64)
        return number.f;
    if (number.type == TN_VALUE_I64)
        return (long double)number.i;
    return (long double)number.u;
}

double round_to_float(tn_value number, tn_dtype dtype) {
    if (number.type == TN_VALUE_F64)
        return tn_round_float(number.f, dtype);
    if (dtype == TN_F64)
        return (double)exactly(number);

    /* Rounding to odd first makes the two roundings equal a single rounding. */
    if (number.type == TN_VALUE_I64)
        return tn_round_float(tn_i64_to_f64_odd(number.i), dtype);
    return tn_round_float(tn_u64_to_f64_odd(number.u), dtype);
}

/* The shortest digits that read back as the same double. */
static text double_text(double number) {
    text result;
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(result.chars, sizeof result.chars, "%.*g", digits, number);
        if (strtod(result.chars, NULL) == number)
            break;
    }
    return result;
}

static text list_text(tn_value value) {
    enum { MAX_SHOWN = 8 };
    if (value.count <= MAX_SHOWN && (value.list || value.count == 0))
        return shape_text((int32_t)value.count, value.list);
    text result = {""};
    text_append(&result, "a list of %u", value.count);
    return result;
}

text value_text(tn_value value) {
    text result = {""};
    switch (value.type) {
    case TN_VALUE_F64:
        return double_text(value.f);
    case TN_VALUE_I64:
        text_append(&result, "%" PRId64, value.i);
        break;
    case TN_VALUE_U64:
        text_append(&result, "%" PRIu64, value.u);
        break;
    case TN_VALUE_BOOL:
        text_append(&result, "%s", value.i ? "true" : "false");
        break;
    case TN_VALUE_STRING:
        text_append(&result, "'%.64s'", value.string ? value.string : "(NULL)");
        break;
    case TN_VALUE_DTYPE:
        text_append(&result, "%s", dtype_text((tn_dtype)value.u));
        break;
    case TN_VALUE_LIST:
        return list_text(value);
    default:
        text_append(&result, "a value of unknown type %u", value.type);
    }
    return result;
}
