/* Lets one thread at a time load a backend, with no lock held while the plugin's code runs. So the plugin may
 * fork, and other backends can load meanwhile.
 *
 * The application's log callback may ask for any backend, but could never get a backend that is still
 * loading. So a message that is logged through a closed gate is held until the gate opens. */
#ifndef CORE_LOAD_GATE_H
#define CORE_LOAD_GATE_H

#include <pthread.h>

#include "base/log.h"

typedef struct load_gate {
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t opened;
    bool closed;
    pthread_t loader;
    struct held_message *held; /* Oldest first. */
} load_gate;

void gate_init(load_gate *gate);
void gate_destroy(load_gate *gate);

/* Waits until the gate is open, and closes it. Returns false if this thread has closed the gate already. */
bool gate_close(load_gate *gate);

/* Opens the gate, and then logs what was held. */
void gate_open(load_gate *gate, const logger *log);

/* As log_message, from any thread. */
TN_PRINTF(4) void gate_log(load_gate *gate, const logger *log, int32_t level, const char *format, ...);

/* In a forked child, opens a gate that a lost thread had closed. */
void gate_recover(load_gate *gate);

#endif
