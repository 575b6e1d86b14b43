#include "call_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = 256 };

static bool read_dtype(const char *name, tn_dtype under_test, tn_dtype *dtype) {
    *dtype = under_test;
    return strcmp(name, "T") == 0 || tn_dtype_parse(name, dtype) == TN_OK;
}

static bool read_shape(tn_value list, input_spec *input) {
    if (list.count > MAX_RANK)
        return false;
    input->shape.rank = (int32_t)list.count;
    /* The limit keeps the sizes of a case within 63 bits. */
    double elements = 1;
    for (uint32_t axis = 0; axis < list.count; axis++) {
        if (list.list[axis] < 0)
            return false;
        input->shape.lengths[axis] = list.list[axis];
        if (list.list[axis] > 0)
            elements *= (double)list.list[axis];
    }
    return elements <= 0x1p40;
}

static bool read_values(tn_value list, input_spec *input) {
    if (list.count == 0 || list.count > CASE_LITERALS)
        return false;
    input->shape = SHAPE(list.count);
    input->filling = LITERAL;
    input->literals.count = (int32_t)list.count;
    for (uint32_t i = 0; i < list.count; i++)
        input->literals.values[i] = (double)list.list[i];
    return true;
}

/* "LOW:HIGH". */
static bool read_range(const char *text, input_spec *input) {
    char *colon, *end;
    input->low = strtod(text, &colon);
    if (colon == text || *colon != ':')
        return false;
    input->high = strtod(colon + 1, &end);
    input->confinement = IN_RANGE;
    return end != colon + 1 && !*end && input->low <= input->high && isfinite(input->high - input->low);
}

/* `word` is cut up. */
static bool read_input(char *word, tn_dtype under_test, input_spec *input) {
    if (strcmp(word, "-") == 0)
        return true;
    char *range = word;
    strsep(&range, "@");
    if (range && !read_range(range, input))
        return false;
    char *open = strpbrk(word, "[{"), *close = word + strlen(word) - 1;
    if (!open)
        return false;
    bool has_values = *open == '{';
    if (*close != (has_values ? '}' : ']'))
        return false;
    *open = *close = '\0';
    int64_t items[MAX_LIST];
    tn_value list;
    if (!read_dtype(word, under_test, &input->dtype) || !parse_list(open + 1, items, &list))
        return false;
    return has_values ? read_values(list, input) : read_shape(list, input);
}

static bool read_attr(const tn_schema *schema, const char *word, tn_dtype under_test, test_case *test) {
    size_t length = strcspn(word, "=");
    int index = find_field(schema->attrs, word, length);
    if (index < 0)
        return false;
    const tn_field *field = schema->attrs[index];
    const char *text = word + length + 1;
    int64_t items[MAX_LIST];
    tn_value value;
    if (field->type == TN_VALUE_DTYPE && strcmp(text, "T") == 0)
        value = tn_dtype_value(under_test);
    else if (!parse_attr(field, text, items, &value))
        return false;
    set_attr(test, field->name, value);
    return true;
}

/* A space inside brackets does not end a word. */
static size_t word_length(const char *text) {
    size_t length = 0;
    for (bool in_brackets = false; text[length] && (in_brackets || text[length] != ' '); length++)
        if (strchr("[{(]})", text[length]))
            in_brackets = strchr("[{(", text[length]);
    return length;
}

/* Returns what is wrong with the word, or NULL. */
static const char *read_word(const tn_schema *schema, char *word, tn_dtype dtype, test_case *test,
                             uint32_t *inputs) {
    if (strchr(word, '=')) {
        if (!read_attr(schema, word, dtype, test))
            return "is no attribute of the operator with a value of its type";
        return NULL;
    }
    if (*inputs == CASE_INPUTS || !input_field(schema, *inputs))
        return "is one input too many";
    if (!read_input(word, dtype, &test->inputs[(*inputs)++]))
        return "is no input such as T[2,3], f32[], i32[5]@0:9 or i64{0,1}";
    return NULL;
}

bool read_call_text(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                    words *problem) {
    *test = (test_case){.extra_outputs = required_outputs(schema) - 1};
    *problem = (words){""};
    uint32_t inputs = 0;
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        int length = (int)word_length(text);
        char word[WORD_SIZE] = "";
        APPEND(word, "%.*s", length, text);
        const char *fault =
            length < WORD_SIZE ? read_word(schema, word, dtype, test, &inputs) : "is too long";
        if (fault) {
            APPEND(problem->text, "'%.*s' %s", length < 80 ? length : 80, text, fault);
            return false;
        }
        text += length;
    }
    return true;
}
