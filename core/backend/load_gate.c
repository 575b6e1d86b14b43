#include "load_gate.h"

#include <stdlib.h>

typedef struct held_message {
    struct held_message *next;
    int32_t level;
    text message;
} held_message;

void gate_init(load_gate *gate) {
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->opened, NULL);
}

void gate_destroy(load_gate *gate) {
    pthread_mutex_destroy(&gate->lock);
    pthread_cond_destroy(&gate->opened);
}

static bool closed_by_this_thread(const load_gate *gate) {
    return gate->closed && pthread_equal(gate->loader, pthread_self());
}

bool gate_close(load_gate *gate) {
    pthread_mutex_lock(&gate->lock);
    bool reentered = closed_by_this_thread(gate);
    while (gate->closed && !reentered)
        pthread_cond_wait(&gate->opened, &gate->lock);
    gate->closed = true;
    gate->loader = pthread_self();
    pthread_mutex_unlock(&gate->lock);
    return !reentered;
}

void gate_open(load_gate *gate, const logger *log) {
    pthread_mutex_lock(&gate->lock);
    held_message *held = gate->held;
    gate->held = NULL;
    gate->closed = false;
    pthread_cond_broadcast(&gate->opened);
    pthread_mutex_unlock(&gate->lock);

    while (held) {
        held_message *next = held->next;
        log_message(log, held->level, "%s", held->message.chars);
        free(held);
        held = next;
    }
}

/* Holds a message back, or returns false if the gate is open. When out of memory, the message is lost. */
static bool hold(load_gate *gate, int32_t level, const text *message) {
    pthread_mutex_lock(&gate->lock);
    bool closed = gate->closed;
    held_message *added = closed ? malloc(sizeof *added) : NULL;
    if (added) {
        *added = (held_message){.level = level, .message = *message};
        held_message **end = &gate->held;
        while (*end)
            end = &(*end)->next;
        *end = added;
    }
    pthread_mutex_unlock(&gate->lock);
    return closed;
}

void gate_log(load_gate *gate, const logger *log, int32_t level, const char *format, ...) {
    if (level > log->level)
        return;

    text message = {""};
    va_list arguments;
    va_start(arguments, format);
    text_append_v(&message, format, arguments);
    va_end(arguments);

    /* stderr gets a message at once, so that the last words of a plugin that hangs or crashes are seen. */
    if (!log->is_callback || !hold(gate, level, &message))
        log_message(log, level, "%s", message.chars);
}

void gate_recover(load_gate *gate) {
    gate_init(gate);
    if (closed_by_this_thread(gate))
        return;
    gate->closed = false;
    gate->held = NULL; /* The parent logs the held messages. */
}
