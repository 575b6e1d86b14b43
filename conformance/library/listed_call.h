/* One line of a call list, and the cases that check its call. */
#ifndef CONFORMANCE_LIBRARY_LISTED_CALL_H
#define CONFORMANCE_LIBRARY_LISTED_CALL_H

#include "checks.h"

enum { LONGEST_CALL_LINE = 8000, CASES_PER_CALL = 8 };

typedef struct listed_call {
    checked_op op;
    test_case test; /* Its inputs have ordinary values. */
    call_outline outline;
    uint64_t count; /* How often the application made the call. */
} listed_call;

/* The operator's name, with which a line starts, in lower case. */
words op_of_line(const char *line);

/* `line` has no comment, and only plain spaces. A call is refused if it is invalid, or if `copies` of its
 * operands would not fit this machine's memory. */
bool read_listed_call(tn_context *context, const char *line, int copies, listed_call *call, words *problem);

/* The label of a line's cases, such as "line-12". */
words label_of_line(uint32_t line_number);

/* The call with several kinds of data. The cases' label and numbers come from `line_number`. Free the suite's
 * `cases` afterwards. */
case_suite cases_for_call(const listed_call *call, uint32_t line_number, uint64_t seed);

#endif
