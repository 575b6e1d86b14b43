#include "session.h"

/* The sessions that a fork must lock. */
static pthread_mutex_t alive_lock = PTHREAD_MUTEX_INITIALIZER;
static session *alive;

/* A backend may fork to start a compiler while it prepares a call. That fork must not wait for the lock that
 * the forking thread holds. */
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

/* libtenon registered its handlers first, so a fork takes the sessions' locks before libtenon's. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock_sessions, unlock_sessions, unlock_sessions);
}

typedef struct start {
    engine *tenon;
    const char *backends;
    const tn_context_options *options;
} start;

static void start_engine(void *untyped) {
    const start *job = untyped;
    engine_start(job->tenon, job->backends, job->options);
}

tn_status session_begin(session *self, const char *backends, const tn_context_options *options) {
    pthread_mutex_lock(&alive_lock);
    *self = (session){.next_alive = alive,
                      .workspaces = {.lock = PTHREAD_MUTEX_INITIALIZER},
                      .brief_lock = PTHREAD_MUTEX_INITIALIZER,
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    alive = self;
    pthread_mutex_unlock(&alive_lock);
    return catch_failure(start_engine, &(start){&self->tenon, backends, options});
}

void session_end(session *self) {
    pthread_mutex_lock(&alive_lock);
    session **link = &alive;
    while (*link != self)
        link = &(*link)->next_alive;
    *link = self->next_alive;
    pthread_mutex_unlock(&alive_lock);

    free_idle_workspaces(&self->workspaces, &self->tenon);
    weights_free(self->weights);
    engine_stop(&self->tenon);
    records_free(&self->records);
    arena_free(&self->memory);
}

tn_status with_session_locked(session *self, void (*work)(void *argument), void *argument) {
    pthread_mutex_lock(&self->lock);
    holds_a_session = true;
    tn_status status = catch_failure(work, argument);
    holds_a_session = false;
    pthread_mutex_unlock(&self->lock);
    return status;
}
