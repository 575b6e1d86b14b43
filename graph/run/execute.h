/* Running a program's steps. */
#ifndef GRAPH_RUN_EXECUTE_H
#define GRAPH_RUN_EXECUTE_H

#include "program.h"

/* The tensors must have the program's key, and the workspace its sizes. `captures` is the set for that
 * memory, or NULL if the program cannot replay. */
void execute(const program *self, const run_memory *memory, capture_set *captures);

#endif
