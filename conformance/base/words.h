/* Formatting values as text, and parsing them. */
#ifndef CONFORMANCE_BASE_WORDS_H
#define CONFORMANCE_BASE_WORDS_H

#include "fields.h"

/* Appends to a string in an array of `size` bytes, as far as it fits. */
TN_PRINTF(3) void append(char *buffer, size_t size, const char *format, ...);
#define APPEND(array, ...) append(array, sizeof(array), __VA_ARGS__)

/* A short string that is returned by value. */
typedef struct words {
    char text[400];
} words;

/* An element, with the fewest digits that read back as the same value of the dtype. */
words element_words(const void *element, tn_dtype dtype);

/* An attribute's value, as it would be typed after NAME=. */
words value_words(tn_value value);

/* "[2, 3]". */
words list_words(const int64_t *items, int64_t count);

/* The index of a row-major position, as "[1, 0]". */
words index_words(const tn_tensor *tensor, int64_t position);

/* Reads "2,3", also with the spaces and brackets that Python prints. */
bool parse_list(const char *text, int64_t items[TN_MAX_LIST], tn_value *value);

/* What the text of an attribute must be, such as "a number". */
const char *attr_type_words(const tn_field *field);

/* Reads what is typed after NAME=. The value may point into `text` or `items`. */
bool parse_attr(const tn_field *field, const char *text, int64_t items[TN_MAX_LIST], tn_value *value);

#endif
