/* What every report says about a run, so that a customer can tell what was tested, and repeat it. */
#ifndef CONFORMANCE_REPORTS_FACTS_H
#define CONFORMANCE_REPORTS_FACTS_H

#include "conformance/runner/results.h"

/* As "2027-01-02T19:30:00Z". */
words date_words(time_t when);

/* The processor and the system, and not the host's name. */
words machine_words(void);

/* Calls `line` with each fact about a backend's run. */
void fact_lines(FILE *stream, const results *all, const backend_results *tested, labelled_line line);

/* The groups of one operator, taken together. */
typedef struct op_summary {
    const group *first, *end;
    const group *worst; /* The group with the largest share of its bound. */
    tn_precision declared;
    bool needs_reduced; /* Some cases ran only at `precision = reduced`. */
    bool has_run;
} op_summary;

/* `first` must start an operator. */
op_summary summarise_op(const backend_results *tested, const group *first);

/* As "FLUSH, operand_bits = 8; needs precision = reduced". Empty if nothing is declared. */
words declaration_words(const op_summary *op);

#endif
