/* A context's distinct calls, and how often each was made. */
#ifndef CORE_CALL_OBSERVE_RECORDER_H
#define CORE_CALL_OBSERVE_RECORDER_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"
#include "growth.h"
#include "list_file.h"

typedef struct recorded_call {
    struct recorded_call *next;
    _Atomic uint64_t count; /* In this process. */
    uint64_t written;       /* How much of `count` has been added to the file. */
    off_t place;
    char line[];
} recorded_call;

typedef struct recorder {
    pthread_mutex_t lock;
    recorded_call **buckets; /* NULL if nothing is recorded. Other processes' lines are here too. */
    int line_count;
    growth_history *growth;
    list_file file;
    bool has_failed;
} recorder;

/* `path` may be NULL. Fails if the file cannot be written. Destroy the recorder whatever this returns. A
 * recorder that is all zeros may be destroyed too. */
tn_status recorder_init(recorder *self, const char *path);
void recorder_destroy(recorder *self);

/* The entry that a line is counted under: see growth.h. NULL, after one warning, if recording has stopped. */
recorded_call *recorder_find(recorder *self, const char *line, const logger *log);

/* Counts one call. The file is updated whenever the count reaches a power of two. So a process that ends
 * without flushing loses less than half of a count. */
void recorder_count(recorder *self, recorded_call *call, const logger *log);

/* Writes the counts. */
void recorder_flush(recorder *self);

/* In a forked child, whose parent will write the counts so far. */
void recorder_forget_counts(recorder *self);

#endif
