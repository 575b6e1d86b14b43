/* Selecting cases by their labels, with --label and --without. */
#ifndef CONFORMANCE_RUNNER_LABEL_FILTER_H
#define CONFORMANCE_RUNNER_LABEL_FILTER_H

#include "run_options.h"

/* A mistyped label would silently drop cases, so it is wrong usage. A label is real if any generator uses it,
 * whatever this run selects, or if it belongs to a line of the call list. */
int check_labels(const run_options *options);

bool is_wanted_label(const run_options *options, const char *label);

#endif
