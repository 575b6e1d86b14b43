/* Writing files whole or not at all: each is written beside its place, and renamed into it at the end. */
#ifndef TOOL_WHOLE_FILE_H
#define TOOL_WHOLE_FILE_H

#include "cli.h"

typedef struct whole_file {
    FILE *stream;
    const char *name;
    char *target, *temporary; /* NULL for a device or pipe, which is written directly. */
} whole_file;

/* On failure there is nothing to finish. */
int whole_file_open(whole_file *file, const char *path);

/* Closes the files. If `status` is SUCCESS and every write succeeded, it puts them all in place. Else it
 * removes them. Files that were never opened are skipped. */
int whole_files_finish(whole_file *files, size_t count, int status);

#endif
