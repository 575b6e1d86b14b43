/* Running a program's steps. */
#ifndef GRAPH_RUN_EXECUTE_H
#define GRAPH_RUN_EXECUTE_H

#include "program.h"

/* The tensors must have the program's key, and the workspace its sizes. */
void execute(const program *self, const tn_tensor *inputs, const tn_tensor *outputs, workspace *memory);

#endif
