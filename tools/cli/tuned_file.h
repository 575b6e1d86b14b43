/* The ini file that `tenon tune` writes. It has a checksum, so that a later run replaces it only if nobody
 * has edited it. */
#ifndef CLI_TUNED_FILE_H
#define CLI_TUNED_FILE_H

#include "conformance/io/whole_file.h"

typedef struct tuned_file {
    FILE *rules; /* In memory, until the file is finished. */
    char *text;
    size_t size;
    whole_file output;
} tuned_file;

/* On failure there is nothing to finish. */
int tuned_file_open(tuned_file *file, const char *path);

/* Puts the file in place if `status` is SUCCESS. */
int tuned_file_finish(tuned_file *file, int status);

#endif
