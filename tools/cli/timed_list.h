/* Timing the calls of a call list on every backend, for `tenon bench`, `tune` and `explain`. */
#ifndef CLI_TIMED_LIST_H
#define CLI_TIMED_LIST_H

#include "conformance/io/call_file.h"
#include "conformance/library/listed_call.h"
#include "workload.h"

typedef struct timed_line {
    text_line line;
    workload work;
    uint64_t count;
    timing results[TN_MAX_BACKENDS];
} timed_line;

/* Reads every line before any work, and fails on the first bad line. Free the file whatever this returns. */
int timed_list_read(text_file *file, const char *path, backend_list *all);

int timed_list_read_line(const text_file *file, text_line line, const backend_list *all, listed_call *call);

/* Times the calls of the chosen operators in turn. A call that fails does not stop the others. */
int timed_list_run(const text_file *file, const backend_list *all, const op_list *chosen, timing_rules rules,
                   void (*visit)(void *user, const timed_line *timed), void *user);

#endif
