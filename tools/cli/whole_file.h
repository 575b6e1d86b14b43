/* Writing files whole or not at all: each is written beside its place, and renamed into it at the end. */
#ifndef TOOL_WHOLE_FILE_H
#define TOOL_WHOLE_FILE_H

#include "cli.h"

typedef struct whole_file {
    FILE *stream;
    const char *name;
    char *target;
    char *temporary; /* NULL for a device, a pipe or an open descriptor, which is written directly. */
} whole_file;

/* Whether writing there would take the place of a file that holds something. */
bool whole_file_would_replace(const char *path);

/* On failure there is nothing to finish. */
int whole_file_open(whole_file *file, const char *path);

/* Closes the files. If `status` is SUCCESS and every write succeeded, it puts them all in place. Else it
 * removes them. Files that were never opened are skipped. */
int whole_files_finish(whole_file *files, size_t count, int status);

#endif
