/* The file that TENON_RECORD names. Processes share it under flock.
 *
 * Each line ends in a field of fixed width for its count, so that a count can grow without moving other
 * lines. */
#ifndef CORE_CALL_OBSERVE_LIST_FILE_H
#define CORE_CALL_OBSERVE_LIST_FILE_H

#include <sys/types.h>

#include "base/error.h"

typedef struct list_file {
    const char *path;
    int descriptor;  /* For a regular file, this is open only while the file is locked. */
    bool is_regular; /* A pipe or a terminal stays open, and only gets lines added. */
    off_t size;
    off_t seen; /* The bytes whose lines are known. */
} list_file;

tn_status list_file_init(list_file *file, const char *path);
void list_file_destroy(list_file *file);

/* Visits a call that has a count field. `place` is the offset at which the line starts. */
typedef tn_status (*line_visitor)(void *user, const char *call, off_t place);

/* Locks the file, and visits the lines that other processes have added. Unlock the file whatever this
 * returns. */
tn_status list_file_lock(list_file *file, line_visitor visit, void *user);
void list_file_unlock(list_file *file);

/* Adds to the count of a call's line. If the line is not at `*place`, which starts as -1, a new line is
 * appended. */
tn_status list_file_count(list_file *file, const char *call, uint64_t count, off_t *place);

#endif
