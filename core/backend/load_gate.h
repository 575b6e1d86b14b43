/* Lets one thread at a time load a backend, with no lock held while the plugin's code runs. So that code may
 * fork, and other backends load meanwhile.
 *
 * The application's log callback may ask for any backend. It could never get the one that is loading, so what
 * is logged through a closed gate waits until the gate opens. */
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

/* Waits for the gate to be open, and closes it. False if it is this thread that has closed it already. */
bool gate_close(load_gate *gate);

/* Opens the gate, and then logs what was held. */
void gate_open(load_gate *gate, const logger *log);

/* As log_message, from any thread. */
TN_PRINTF(4) void gate_log(load_gate *gate, const logger *log, int32_t level, const char *format, ...);

/* In a forked child, opens a gate that a lost thread had closed. */
void gate_recover(load_gate *gate);

#endif
