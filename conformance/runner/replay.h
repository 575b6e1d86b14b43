/* The command that runs a failing case again. */
#ifndef CONFORMANCE_RUNNER_REPLAY_H
#define CONFORMANCE_RUNNER_REPLAY_H

#include "results.h"

/* A new string. Without a `path`, the command runs the whole operator. `after` is NULL, or a case that must
 * run first. */
char *replay_command(const run_options *options, const char *target, const group *cases,
                     const case_path *path, const test_case *after);

/* Runs the case of --after, if that is given. Returns false if there is no such case. */
bool run_case_of_after(const run_options *options, worker *process);

#endif
