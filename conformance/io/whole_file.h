/* Writing files whole or not at all: each is written beside its place, and renamed into it at the end. */
#ifndef CONFORMANCE_IO_WHOLE_FILE_H
#define CONFORMANCE_IO_WHOLE_FILE_H

#include "program.h"

typedef struct whole_file {
    FILE *stream;
    const char *name;
    char *target;
    char *temporary; /* NULL for a device, a pipe or an open descriptor, which is written directly. */
} whole_file;

/* A kind of output file. An output replaces only a file of its own kind, so that a mistyped name loses
 * nothing. */
typedef struct file_kind {
    const char *name;      /* As in "it is not ...". */
    const char *extension; /* If set, a file with this extension is of this kind, whatever it holds. */

    /* Gets the whole of a small file, or the start of a large file, with a zero after it. */
    bool (*recognises)(const char *content);
} file_kind;

/* Fails if writing to `path` would replace a file of another kind. */
int whole_file_check(const char *path, const file_kind *kind);

/* Starts with whole_file_check, unless `kind` is NULL. On failure there is nothing to finish. */
int whole_file_open(whole_file *file, const char *path, const file_kind *kind);

/* Closes the files. If `status` is SUCCESS and every write succeeded, they are all put in place. Otherwise
 * they are removed. Files that were never opened are skipped. */
int whole_files_finish(whole_file *files, size_t count, int status);

#endif
