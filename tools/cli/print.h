/* Values as text. */
#ifndef TOOL_PRINT_H
#define TOOL_PRINT_H

#include "cli.h"

typedef struct words {
    char text[400];
} words;

/* With the fewest digits that read back as the same value of the dtype. */
words element_words(const void *element, tn_dtype dtype);

/* As it would be typed after NAME=. */
words value_words(tn_value value);

/* "[2, 3]". */
words list_words(const int64_t *items, int64_t count);

/* A host tensor, in nested brackets. The middle of a large one is left out. */
void print_tensor(FILE *to, const char *name, const tn_tensor *tensor);

#endif
