#include "call_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tensor_text.h"

enum { WORD_SIZE = 1024, QUOTED_LENGTH = 80 };

typedef struct reader {
    const tn_schema *schema;
    tn_dtype under_test;
    const char *rest;
    char word[WORD_SIZE];
    uint32_t taken_inputs, taken_attrs; /* Bit sets. */
    uint32_t output_count;
    test_case *test;
    written_outputs *outputs;
    words *problem;
} reader;

TN_PRINTF(2) static bool refuse(const reader *self, const char *format, ...) {
    APPEND(self->problem->text, "'%.*s' ", QUOTED_LENGTH, self->word);

    size_t used = strlen(self->problem->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem->text + used, sizeof self->problem->text - used, format, arguments);
    va_end(arguments);
    return false;
}

/* Whether the spaces between two characters are inside a word. People also type "min = 0", "axes=0, 1" and
 * "f32 [2, 3]". */
static bool joins(char before, char after) {
    return (before && strchr("=,:", before)) || (after && strchr("=,:[{", after));
}

/* Takes the next word, and drops the spaces that `joins` allows. A space inside brackets or quotes stays. */
static bool take_word(reader *self) {
    const char *next = self->rest + strspn(self->rest, " ");
    size_t length = 0;
    bool in_brackets = false, in_quotes = false;
    for (; *next && length + 1 < WORD_SIZE; next++) {
        if (*next == ' ' && !in_brackets && !in_quotes) {
            if (!joins(self->word[length - 1], next[strspn(next, " ")]))
                break;
            continue;
        }

        if (*next == '"')
            in_quotes = !in_quotes;
        else if (!in_quotes && strchr("[{(]})", *next))
            in_brackets = strchr("[{(", *next);
        self->word[length++] = *next;
    }

    self->word[length] = '\0';
    self->rest = next;
    return length + 1 < WORD_SIZE || refuse(self, "is longer than the limit of %d characters", WORD_SIZE - 2);
}

static bool read_input(reader *self, uint32_t index, const char *description) {
    const tn_field *field = index < TN_MAX_INPUT_FIELDS ? input_field(self->schema, index) : NULL;
    if (!field)
        return refuse(self, "is one input too many");
    if (self->taken_inputs >> index & 1)
        return refuse(self, "gives input %s a second time", field->name);
    self->taken_inputs |= 1U << index;

    if (strcmp(description, "-") == 0)
        return true;

    input_spec *input = &self->test->inputs[index];
    const char *mark = "const:";
    if (strcasecmp(description, "const") == 0)
        return refuse(self, "needs a colon and then the tensor, as in const:f32[2,3]");
    if (strncasecmp(description, mark, strlen(mark)) == 0) {
        description += strlen(mark);
        input->is_constant = !(field->flags & TN_FIELD_HOST); /* A host input is part of the plan anyway. */
    }

    const char *error = read_tensor_text(description, self->under_test, input);
    if (error)
        return refuse(self, "%s", error);

    bool has_values =
        input->filling == LITERAL || input->confinement == IN_RANGE || shape_count(input->shape) == 0;
    if (field->flags & TN_FIELD_HOST && !has_values)
        return refuse(self, "is input %s, which decides a shape, so it needs its values, as in i64{0,1}",
                      field->name);
    return true;
}

static uint32_t first_free_input(const reader *self, uint32_t index) {
    while (self->taken_inputs >> index & 1)
        index++;
    return index;
}

static bool unknown_name(const reader *self, const char *kind, const tn_field *const *fields) {
    words known = {""};
    for (; *fields; fields++)
        APPEND(known.text, "%s%s", known.text[0] ? ", " : "", (*fields)->name);
    return refuse(self, "names no %s of %s, which has %s", kind, self->schema->name,
                  known.text[0] ? known.text : "none");
}

static bool read_named_input(reader *self, size_t name_length) {
    int index = find_field(self->schema->inputs, self->word, name_length);
    if (index < 0)
        return unknown_name(self, "input", self->schema->inputs);
    bool repeats = self->schema->inputs[index]->flags & TN_FIELD_VARIADIC;
    return read_input(self, repeats ? first_free_input(self, (uint32_t)index) : (uint32_t)index,
                      self->word + name_length + 2);
}

/* Removes the quotes around a string, in place. Between them, %XX stands for a byte. */
static bool unquote(char *text) {
    size_t length = strlen(text);
    if (text[0] != '"')
        return true;
    if (length < 2 || text[length - 1] != '"')
        return false;

    char *written = text;
    for (const char *read = text + 1; read < text + length - 1; read++) {
        bool is_escape = *read == '%' && strspn(read + 1, "0123456789abcdefABCDEF") >= 2;
        *written = *read;
        if (is_escape) {
            *written = (char)strtol((char[]){read[1], read[2], 0}, NULL, 16);
            read += 2;
        }
        written++;
    }
    *written = '\0';
    return true;
}

static bool read_attr(reader *self, size_t name_length) {
    int index = find_field(self->schema->attrs, self->word, name_length);
    if (index < 0 && find_field(self->schema->inputs, self->word, name_length) >= 0)
        return refuse(self, "names an input, which is given as NAME=@f32[2,3]");
    if (index < 0)
        return unknown_name(self, "attribute", self->schema->attrs);

    const tn_field *field = self->schema->attrs[index];
    if (self->taken_attrs >> index & 1)
        return refuse(self, "gives attribute %s a second time", field->name);
    self->taken_attrs |= 1U << index;

    char text[WORD_SIZE] = "";
    APPEND(text, "%s", self->word + name_length + 1);
    if (!unquote(text))
        return refuse(self, "has a quote that is not closed");

    int64_t items[TN_MAX_LIST];
    tn_value value = tn_dtype_value(self->under_test);
    bool is_under_test = self->under_test && field->type == TN_VALUE_DTYPE && strcmp(text, "T") == 0;
    if (!is_under_test && !parse_attr(field, text, items, &value))
        return refuse(self, "must have %s as its value", attr_type_words(field));
    if (value.type == TN_VALUE_STRING && strlen(text) >= sizeof self->test->attrs->text)
        return refuse(self, "has a value past the limit of %zu bytes", sizeof self->test->attrs->text - 1);

    set_attr(self->test, field->name, value);
    return true;
}

static bool read_in_place(reader *self, int input) {
    if (self->output_count != 1 || !(self->schema->inputs[input]->flags & TN_FIELD_IN_PLACE))
        return refuse(self, "cannot be this output, since %s does not work in place on it",
                      self->schema->name);
    self->test->in_place = input + 1;
    return true;
}

/* Reads the word after -o: "-" to skip an optional output, an input's name to run in place, or a tensor. */
static bool read_output(reader *self) {
    uint32_t index = self->output_count++;
    if (index == count_fields(self->schema->outputs))
        return refuse(self, "is given more often than %s has outputs", self->schema->name);
    if (!take_word(self))
        return false;

    if (strcmp(self->word, "-") == 0) {
        if (self->schema->outputs[index]->flags & TN_FIELD_OPTIONAL)
            self->test->skipped_outputs |= 1U << index;
        return true;
    }

    if (index > self->test->extra_outputs)
        self->test->extra_outputs = index;
    int input = find_field(self->schema->inputs, self->word, strlen(self->word));
    if (input >= 0)
        return read_in_place(self, input);

    input_spec output = {0};
    const char *error = read_tensor_text(self->word, self->under_test, &output);
    if (error)
        return refuse(self, "after -o %s", error);
    self->outputs->dtypes[index] = output.dtype;
    self->outputs->shapes[index] = output.shape;
    self->test->output_layouts[index] = output.layout;
    memcpy(self->test->output_strides[index], output.strides, sizeof output.strides);
    return true;
}

static bool read_word(reader *self) {
    size_t name_length = strcspn(self->word, "=");
    if (strcmp(self->word, "-o") == 0)
        return read_output(self);
    if (!self->word[name_length])
        return read_input(self, first_free_input(self, 0), self->word);
    if (self->word[name_length + 1] == '@')
        return read_named_input(self, name_length);
    return read_attr(self, name_length);
}

bool read_call_and_outputs(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                           written_outputs *outputs, words *problem) {
    *test = (test_case){.extra_outputs = required_outputs(schema) - 1};
    *outputs = (written_outputs){0};
    *problem = (words){""};

    reader self = {.schema = schema,
                   .under_test = dtype,
                   .rest = text,
                   .test = test,
                   .outputs = outputs,
                   .problem = problem};
    while (self.rest[strspn(self.rest, " ")])
        if (!take_word(&self) || !read_word(&self))
            return false;
    return true;
}

bool read_call_text(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                    words *problem) {
    written_outputs ignored;
    return read_call_and_outputs(schema, text, dtype, test, &ignored, problem);
}
