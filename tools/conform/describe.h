/* A case in words. */
#ifndef CONFORM_DESCRIBE_H
#define CONFORM_DESCRIBE_H

#include "check/case.h"
#include "check/words.h"

/* Appends one line: the operands with their layouts, and the attributes. */
void describe_case(const tn_schema *schema, const test_case *test, char *line, size_t size);

#endif
