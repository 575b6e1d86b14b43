/* A context's distinct calls. Each is written when it is first made, so a crash loses only the counts. */
#ifndef CORE_CALL_OBSERVE_RECORDER_H
#define CORE_CALL_OBSERVE_RECORDER_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/log.h"

typedef struct recorded_call {
    struct recorded_call *next;
    _Atomic uint64_t unwritten; /* Calls that the file's count lacks. */
    size_t place;
    char line[];
} recorded_call;

enum { RECORDER_BUCKETS = 1024 };

typedef struct recorder {
    const char *path; /* NULL if nothing is recorded. */
    pthread_mutex_t lock;
    recorded_call **buckets;
    bool has_failed;
} recorder;

/* Fails if the file cannot be written. */
tn_status recorder_init(recorder *self, const char *path);
void recorder_destroy(recorder *self);

/* Counts one call. Later ones may simply add to `unwritten`. NULL, after one warning, if recording has
 * stopped. */
recorded_call *recorder_add(recorder *self, const char *line, const logger *log);

/* Writes the counts. */
void recorder_flush(recorder *self);

/* In a forked child, whose parent will write the counts so far. */
void recorder_forget_counts(recorder *self);

#endif
