/* Finds the calls of a generation loop, whose lengths grow by the same amount from one step to the next. A
 * call list needs only a few of those. */
#ifndef CORE_CALL_OBSERVE_GROWTH_H
#define CORE_CALL_OBSERVE_GROWTH_H

#include <stdbool.h>
#include <stdint.h>

/* More than the distinct calls that change in one step of a model. */
enum { REMEMBERED_LINES = 128, MAX_GROWING_LENGTHS = 48 };

typedef struct growing_call {
    uint64_t pattern; /* A hash of the line without its lengths and strides. */
    int count;
    int64_t lengths[MAX_GROWING_LENGTHS];
    int64_t stride_sum;
    int64_t increments[MAX_GROWING_LENGTHS]; /* From the step before. */
    int64_t steps;                           /* How many in a row have had those. */

    /* The line that this call is counted under, and the sum of its growing lengths. */
    struct recorded_call *line;
    int64_t line_size;
} growing_call;

typedef struct growth_history {
    growing_call recent[REMEMBERED_LINES];
    uint32_t next;
} growth_history;

/* Notes a call. If the result has a `line`, an earlier step stands for this one, which holds until the
 * lengths have doubled. Otherwise the caller sets `line`. */
growing_call *note_growth(growth_history *history, const char *line);

#endif
