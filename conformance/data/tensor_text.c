#include "tensor_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/kernel/convert.h>

#include "conformance/base/words.h"
#include "geometry.h"

/* These limits keep the byte counts of a case within 63 bits. In an empty shape, a length of 0 counts as 1.
 */
static const double max_elements = 0x1p50;
static const double max_elements_if_empty = 0x1p58;

static const char *read_dtype(const char **text, tn_dtype under_test, tn_dtype *dtype) {
    size_t length = strcspn(*text, "[{");
    char name[32] = "";
    APPEND(name, "%.*s", (int)length, *text);
    *text += length;
    if (!**text)
        return "is no description of a tensor, such as f32[2,3], f32[] or i64{0,1}";

    *dtype = under_test;
    if ((under_test && strcmp(name, "T") == 0) || tn_dtype_parse(name, dtype) == TN_OK)
        return NULL;
    return "does not start with a dtype, such as f32";
}

/* Reads "[2, 3]" or "[]". */
static bool read_list(const char **text, int64_t items[TN_MAX_LIST], tn_value *list) {
    size_t length = strcspn(*text, "]") + 1;
    char bracketed[1024] = "";
    if (**text != '[' || (*text)[length - 1] != ']' || length >= sizeof bracketed)
        return false;

    APPEND(bracketed, "%.*s", (int)length, *text);
    *text += length;
    return parse_list(bracketed, items, list);
}

static bool has_thousands_comma(const char *text) {
    for (; *text && *text != ']'; text++)
        if (text[0] == ',' && text[1] == '0' && text[2] >= '0' && text[2] <= '9')
            return true;
    return false;
}

static bool fits(tn_dtype dtype, double value) {
    return !tn_dtype_is_integer(dtype) ||
           (value >= (double)tn_integer_min(dtype) && value <= (double)tn_integer_max(dtype));
}

static const char *read_shape(const char **text, shape *dims) {
    int64_t items[TN_MAX_LIST];
    tn_value list;
    if (has_thousands_comma(*text))
        return "has a length with a leading zero; write 1000 for 1,000, since a comma starts another axis";
    if (!read_list(text, items, &list))
        return "needs a shape of whole numbers between commas, in closed brackets, such as [2,3]";
    if (list.count > TN_MAX_RANK)
        return "has more than the limit of 16 axes";

    double elements = 1;
    for (dims->rank = 0; dims->rank < (int32_t)list.count; dims->rank++) {
        if (items[dims->rank] < 0)
            return "has a negative length";
        dims->lengths[dims->rank] = items[dims->rank];
        elements *= fmax(1, (double)items[dims->rank]);
    }

    bool is_empty = axis_with_length(*dims, 0) >= 0;
    double limit = is_empty ? max_elements_if_empty : max_elements;
    return elements <= limit ? NULL : "is too large for memory";
}

static const char *read_strides(const char **text, input_spec *tensor) {
    int64_t items[TN_MAX_LIST];
    tn_value list;
    ++*text;
    if (!read_list(text, items, &list) || (int32_t)list.count != tensor->shape.rank)
        return "needs one stride for each axis, such as [2,3]:[1,2]";

    tensor->layout = GIVEN;
    for (uint32_t axis = 0; axis < list.count; axis++)
        tensor->strides[axis] = tensor->shape.lengths[axis] > 1 ? items[axis] : 0;
    return span_of(tensor->shape, tensor->strides) <= max_elements ? NULL : "is too large for memory";
}

static const char *read_values(const char **text, bool has_shape, input_spec *tensor) {
    literals *values = &tensor->literals;
    do {
        char *end;
        if (values->count == CASE_LITERALS)
            return "has more than the limit of 32 values";
        values->values[values->count++] = strtod(*text + 1, &end);
        if (end == *text + 1)
            return "needs numbers between commas, in closed braces, such as {0,1}";
        *text = end + strspn(end, " ");
    } while (**text == ',');
    if (**text != '}')
        return "needs numbers between commas, in closed braces, such as {0,1}";
    ++*text;

    tensor->filling = LITERAL;
    for (int i = 0; tn_dtype_is_integer(tensor->dtype) && i < values->count; i++)
        if (values->values[i] != floor(values->values[i]) || !fits(tensor->dtype, values->values[i]))
            return "has a value that its dtype cannot hold";

    int parts = 1 + tn_dtype_is_complex(tensor->dtype);
    if (!has_shape)
        tensor->shape = SHAPE(values->count / parts);
    return shape_count(tensor->shape) * parts == values->count ? NULL : "needs one value for each element";
}

static const char *read_range(const char **text, input_spec *tensor) {
    char *colon, *end;
    tensor->low = strtod(*text + 1, &colon);
    if (colon == *text + 1 || *colon != ':')
        return "needs a range such as @0:9";

    tensor->high = strtod(colon + 1, &end);
    tensor->confinement = IN_RANGE;
    *text = end;

    bool is_range = end != colon + 1 && tensor->low <= tensor->high && isfinite(tensor->high - tensor->low);
    if (!is_range)
        return "needs a finite range with its lower end first, such as @0:9";
    if (!fits(tensor->dtype, tensor->low) || !fits(tensor->dtype, tensor->high))
        return "has a range that its dtype cannot hold";
    return NULL;
}

const char *read_tensor_text(const char *word, tn_dtype under_test, input_spec *tensor) {
    const char *error = read_dtype(&word, under_test, &tensor->dtype);
    bool has_shape = *word == '[';
    if (!error && has_shape)
        error = read_shape(&word, &tensor->shape);
    if (!error && *word == ':')
        error = read_strides(&word, tensor);
    if (!error && *word == '{')
        error = read_values(&word, has_shape, tensor);
    else if (!error && *word == '@')
        error = read_range(&word, tensor);

    if (!error && *word)
        return "goes on after the description of a tensor; put a space between arguments";
    return error;
}
