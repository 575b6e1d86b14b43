/* What the partitions of one ONNX Runtime session share. */
#ifndef PROVIDER_SESSION_H
#define PROVIDER_SESSION_H

#include "../model/records.h"
#include "../model/weights.h"
#include "arena.h"

typedef struct session {
    struct session *next_alive;
    engine tenon;
    arena_pool arenas;

    /* For the partitions' lists of programs, and for the lock of ONNX Runtime's allocator, which a fork
     * would otherwise leave locked. */
    pthread_mutex_t brief_lock;

    /* It is held while a program is made, and guards the rest. A run of one that exists never waits for it.
     */
    pthread_mutex_t lock;
    region memory; /* With the partitions and their graphs. */
    records records;
    weight *weights;
} session;

/* Its engine is still to be started. A fork waits for its locks, so that the child can use it. */
void session_begin(session *begun);
void session_end(session *ended);

/* As `guarded`, while holding the lock. */
tn_status with_session_locked(session *locked, void (*work)(void *argument), void *argument);

#endif
