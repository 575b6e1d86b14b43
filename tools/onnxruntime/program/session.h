/* What the partitions of one ONNX Runtime session share. */
#ifndef PROVIDER_SESSION_H
#define PROVIDER_SESSION_H

#include "../model/records.h"
#include "../model/weights.h"
#include "arena.h"

typedef struct session {
    engine tenon;
    arena_pool arenas;

    /* It is held while a program is made, and guards the rest. A run of one that exists never waits for it.
     */
    pthread_mutex_t lock;
    region memory; /* With the partitions and their graphs. */
    records records;
    weight *weights;
} session;

/* As `guarded`, while holding the lock. */
static inline tn_status with_session_locked(session *locked, void (*work)(void *argument), void *argument) {
    pthread_mutex_lock(&locked->lock);
    tn_status status = guarded(work, argument);
    pthread_mutex_unlock(&locked->lock);
    return status;
}

#endif
