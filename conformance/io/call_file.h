/* A call list, as lines of text. */
#ifndef CONFORMANCE_IO_CALL_FILE_H
#define CONFORMANCE_IO_CALL_FILE_H

#include "text_file.h"

/* Call text_file_free whatever this returns. */
int call_file_read(text_file *file, const char *path);

#endif
