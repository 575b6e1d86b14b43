#include "words.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include <tenon/kernel/convert.h>

void append(char *buffer, size_t size, const char *format, ...) {
    size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

static words float_words(double value, tn_dtype dtype) {
    const double min_with_exponent = 1e6; /* 1000 reads better than 1e+03. */
    words result = {"nan"};
    for (int digits = 1; digits <= DBL_DECIMAL_DIG && !isnan(value); digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        bool reads_back = tn_round_float(strtod(result.text, NULL), dtype) == value;
        bool has_needless_exponent = strstr(result.text, "e+") && fabs(value) < min_with_exponent;
        if (reads_back && !has_needless_exponent)
            break;
    }
    return result;
}

words element_words(const void *element, tn_dtype dtype) {
    tn_dtype real = tn_dtype_real(dtype);
    words result = {""};
    if (dtype == TN_BOOL)
        APPEND(result.text, "%s", tn_load_integer(element, dtype) ? "true" : "false");
    else if (tn_dtype_is_integer(dtype))
        APPEND(result.text, "%" PRId64, tn_load_integer(element, dtype));
    else
        result = float_words(tn_load_float(element, real), real);

    if (tn_dtype_is_complex(dtype)) {
        words imaginary = float_words(tn_load_float((const char *)element + tn_dtype_size(real), real), real);
        APPEND(result.text, "%s%sj", imaginary.text[0] == '-' ? "" : "+", imaginary.text);
    }
    return result;
}

words list_words(const int64_t *items, int64_t count) {
    words result = {"["};
    for (int64_t i = 0; i < count; i++)
        APPEND(result.text, "%s%" PRId64, i ? ", " : "", items[i]);
    APPEND(result.text, "]");
    return result;
}

words index_words(const tn_tensor *tensor, int64_t position) {
    int64_t index[TN_MAX_RANK];
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        index[axis] = position % tensor->shape[axis];
        position /= tensor->shape[axis];
    }
    return list_words(index, tensor->rank);
}

words value_words(tn_value value) {
    words result = {""};
    switch (value.type) {
    case TN_VALUE_F64:
        return float_words(value.f, TN_F64);
    case TN_VALUE_I64:
        return element_words(&value.i, TN_I64);
    case TN_VALUE_U64:
        APPEND(result.text, "%" PRIu64, value.u);
        break;
    case TN_VALUE_BOOL:
        APPEND(result.text, "%s", value.i ? "true" : "false");
        break;
    case TN_VALUE_STRING:
        APPEND(result.text, "%s", value.string);
        break;
    case TN_VALUE_DTYPE:
        APPEND(result.text, "%s", tn_dtype_name((tn_dtype)value.u));
        break;
    default:
        for (uint32_t i = 0; i < value.count; i++)
            APPEND(result.text, "%s%" PRId64, i ? "," : "", value.list[i]);
    }
    return result;
}

/* Tries i64, u64 and f64 in turn, so that an integer keeps all 64 bits. */
static bool parse_number(const char *text, tn_value *value) {
    char *end;
    errno = 0;
    *value = tn_i64(strtoll(text, &end, 10));
    if (errno && !strchr(text, '-')) {
        errno = 0;
        *value = tn_u64(strtoull(text, &end, 10));
    }
    if (errno || *end) {
        errno = 0;
        *value = tn_f64(strtod(text, &end));
    }
    return end != text && !*end;
}

static const char *closing_bracket(char first) {
    if (first == '(')
        return ")";
    return first == '[' ? "]" : "";
}

static const char *after_spaces(const char *text) {
    return text + strspn(text, " ");
}

bool parse_list(const char *text, int64_t items[TN_MAX_LIST], tn_value *value) {
    const char *close = closing_bracket(*text);
    text = after_spaces(text + strlen(close));
    *value = tn_list(items, 0);

    while (strcmp(text, close) != 0) {
        char *end;
        errno = 0;
        int64_t item = strtoll(text, &end, 10);
        if (end == text || errno || value->count == TN_MAX_LIST)
            return false;
        items[value->count++] = item;

        text = after_spaces(end);
        if (*text == ',')
            text = after_spaces(text + 1);
        else if (strcmp(text, close) != 0)
            return false;
    }
    return true;
}

static bool parse_bool(const char *text, tn_value *value) {
    bool is_true = strcasecmp(text, "true") == 0;
    if (!is_true && strcasecmp(text, "false") != 0)
        return parse_number(text, value);
    *value = tn_bool(is_true);
    return true;
}

const char *attr_type_words(const tn_field *field) {
    if (field->type == TN_VALUE_LIST)
        return "a list of at most 32 whole numbers, such as 123,92";
    return field->type == TN_VALUE_BOOL ? "true or false" : "a number";
}

bool parse_attr(const tn_field *field, const char *text, int64_t items[TN_MAX_LIST], tn_value *value) {
    switch (field->type) {
    case TN_VALUE_STRING:
    case TN_VALUE_DTYPE:
        *value = tn_string(text);
        return true;
    case TN_VALUE_LIST:
        return parse_list(text, items, value);
    case TN_VALUE_BOOL:
        return parse_bool(text, value);
    default:
        return parse_number(text, value);
    }
}
