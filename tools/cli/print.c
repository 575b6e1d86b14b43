#include "print.h"

#include <stdlib.h>

#include <tenon/kernel/convert.h>

enum { PRINTED_WHOLE = 1000, EDGE = 3 };

static words float_words(double value, tn_dtype dtype) {
    words result = {"nan"};
    for (int digits = 1; digits <= 17 && !isnan(value); digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, value);
        if (tn_round_float(strtod(result.text, NULL), dtype) == value &&
            !(strstr(result.text, "e+") && fabs(value) < 1e6))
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

static void print_axis(FILE *to, const tn_tensor *tensor, int32_t axis, const char *at, bool abridged) {
    if (axis == tensor->rank) {
        fputs(element_words(at, tensor->dtype).text, to);
        return;
    }
    int64_t length = tensor->shape[axis];
    fputc('[', to);
    for (int64_t i = 0; i < length; i++) {
        if (i > 0)
            fprintf(to, ",%s%*s", axis + 1 < tensor->rank ? "\n" : "", axis + 1 < tensor->rank ? axis + 1 : 1,
                    "");
        if (abridged && i == EDGE && length > 2L * EDGE) {
            fputs("...", to);
            i = length - EDGE - 1;
        } else {
            print_axis(to, tensor, axis + 1, at + i * tensor->strides[axis] * tn_dtype_size(tensor->dtype),
                       abridged);
        }
    }
    fputc(']', to);
}

void print_tensor(FILE *to, const char *name, const tn_tensor *tensor) {
    int64_t count = tn_tensor_count(tensor);
    fprintf(to, "%s: %s %s\n", name, tn_dtype_name(tensor->dtype),
            list_words(tensor->shape, tensor->rank).text);
    if (count)
        print_axis(to, tensor, 0, tensor->data, count > PRINTED_WHOLE);
    fputs(count ? "\n" : "[]\n", to);
}
