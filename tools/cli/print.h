/* Tensors as text. */
#ifndef TOOL_PRINT_H
#define TOOL_PRINT_H

#include "conformance/io/program.h"

/* Prints a host tensor in nested brackets. The middle of a large tensor is left out. */
void print_tensor(FILE *stream, const char *name, const tn_tensor *tensor);

#endif
