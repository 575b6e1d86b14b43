/* The file that TENON_RECORD names. Processes share it under flock.
 *
 * Each line ends in a field of fixed width for its count, so that a count can grow without moving other
 * lines. */
#ifndef CORE_CALL_OBSERVE_LIST_FILE_H
#define CORE_CALL_OBSERVE_LIST_FILE_H

#include <sys/types.h>

#include "base/error.h"

/* It is locked, and read whole, from open to close. */
typedef struct list_file {
    const char *path;
    int descriptor;
    bool is_regular; /* A pipe or a terminal only gets lines added. */
    char *content;   /* With a newline before the file's first byte. */
    size_t size;
} list_file;

/* Creates the file if need be. Close it whatever this returns. */
tn_status list_file_open(list_file *file, const char *path);
void list_file_close(list_file *file);

/* Adds to the count of a call's line, which is appended if it is new. `*place` remembers where the line is,
 * and starts as 0. */
tn_status list_file_count(list_file *file, const char *call, uint64_t count, size_t *place);

#endif
