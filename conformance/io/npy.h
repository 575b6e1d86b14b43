/* NumPy's .npy files. */
#ifndef CONFORMANCE_IO_NPY_H
#define CONFORMANCE_IO_NPY_H

#include "whole_file.h"

extern const file_kind npy_file;

enum { MAX_NPY_HEADER = 65535 };

/* Gives a row-major tensor in this machine's byte order, to be freed with tn_tensor_destroy. `name` is for
 * messages. */
int npy_read(tn_context *context, FILE *file, const char *name, tn_tensor **tensor);
int npy_load(tn_context *context, const char *path, tn_tensor **tensor);

/* `tensor` is row-major, in host memory. Errors are left in the stream. */
void npy_write(FILE *file, const tn_tensor *tensor);

#endif
