#include "session.h"

static pthread_mutex_t alive_lock = PTHREAD_MUTEX_INITIALIZER;
static session *alive;

/* A backend may fork to start a compiler while it prepares a call. That fork must not wait for itself. */
static _Thread_local bool holds_a_session;

static void lock_sessions(void) {
    if (holds_a_session)
        return;
    pthread_mutex_lock(&alive_lock);
    for (session *each = alive; each; each = each->next_alive) {
        pthread_mutex_lock(&each->lock);
        pthread_mutex_lock(&each->brief_lock);
        pthread_mutex_lock(&each->workspaces.lock);
    }
}

static void unlock_sessions(void) {
    if (holds_a_session)
        return;
    for (session *each = alive; each; each = each->next_alive) {
        pthread_mutex_unlock(&each->workspaces.lock);
        pthread_mutex_unlock(&each->brief_lock);
        pthread_mutex_unlock(&each->lock);
    }
    pthread_mutex_unlock(&alive_lock);
}

/* libtenon has loaded first, so a fork takes these locks before its own. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_sessions, unlock_sessions, unlock_sessions);
}

void session_begin(session *begun) {
    pthread_mutex_lock(&alive_lock);
    *begun = (session){.next_alive = alive,
                       .workspaces = {.lock = PTHREAD_MUTEX_INITIALIZER},
                       .brief_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    alive = begun;
    pthread_mutex_unlock(&alive_lock);
}

void session_end(session *ended) {
    pthread_mutex_lock(&alive_lock);
    session **link = &alive;
    while (*link != ended)
        link = &(*link)->next_alive;
    *link = ended->next_alive;
    pthread_mutex_unlock(&alive_lock);

    workspaces_free(&ended->workspaces, &ended->tenon);
    weights_free(ended->weights);
    engine_stop(&ended->tenon);
    arena_free(&ended->records.memory);
    arena_free(&ended->memory);
}

tn_status with_session_locked(session *locked, void (*work)(void *argument), void *argument) {
    pthread_mutex_lock(&locked->lock);
    holds_a_session = true;
    tn_status status = guarded(work, argument);
    holds_a_session = false;
    pthread_mutex_unlock(&locked->lock);
    return status;
}
