/* Describing a case for a failure's report. */
#ifndef CONFORMANCE_WORKERS_DESCRIBE_H
#define CONFORMANCE_WORKERS_DESCRIBE_H

#include "conformance/base/words.h"
#include "conformance/data/case.h"

/* Appends one line: the operands with their layouts, and the attributes. */
void describe_case(const tn_schema *schema, const test_case *test, char *line, size_t size);

#endif
