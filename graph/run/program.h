/* A program: a variant, bound to the sizes of one key. Any number of threads may run a program at once. */
#ifndef GRAPH_RUN_PROGRAM_H
#define GRAPH_RUN_PROGRAM_H

#include "captures.h"
#include "variant.h"

typedef struct program {
    arena memory;
    atomic_int references;
    session *owner;
    int64_t number; /* From 1, and never used twice in a session. */
    variant *compiled;
    run_key key;

    int64_t *values;        /* Of the variant's expressions. */
    int64_t *block_offsets; /* In the workspace. */
    workspace_size sizes[MAX_DEVICES];

    program_plans plans;

    bool can_replay;           /* Some of its plans can be captured. */
    capture_set *capture_sets; /* Under the session's brief lock. */
} program;

/* Evaluates the variant's sizes for a key, and prepares the calls that the session has no plans for. Returns
 * a program with one reference, or NULL if a guard fails. The session's lock must be held. */
program *program_bind(session *owner, variant *compiled, const run_key *key, prober *asker);

/* Both accept NULL. The first is for a thread that holds the session's lock, and the second for one that does
 * not. */
void program_release_locked(program *self);
void program_release(program *self);

#endif
