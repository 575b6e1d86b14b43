#include "log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "hash.h"

const char *environment(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* Keeps a warning from being printed twice. The table is bounded: once it is full, new warnings may
 * repeat. */
static bool seen_before(const char *message) {
    static _Atomic uint64_t seen[1024];
    uint64_t hash = hash_string(message) | 1; /* 0 marks an empty slot. */
    for (size_t probe = 0; probe < COUNT_OF(seen); probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&seen[((hash >> 32) + probe) % COUNT_OF(seen)], &found, hash))
            return false;
        if (found == hash)
            return true;
    }
    return false;
}

static void write_to_stderr(void *user, int32_t level, const char *message) {
    (void)user;
    if (level == TN_LOG_TRACE)
        fprintf(stderr, "tenon: trace: %s\n", message);
    else if (level == TN_LOG_INFO)
        fprintf(stderr, "tenon: info: %s\n", message);
    else if (!seen_before(message))
        fprintf(stderr, "tenon: warning: %s\n", message);
}

tn_status logger_init(logger *log, const tn_context_options *options) {
    static const char *const names[] = {"off", "warn", "info", "trace"};
    *log = (logger){.level = TN_LOG_WARN,
                    .is_callback = options->log != NULL,
                    .write = options->log ? options->log : write_to_stderr,
                    .user = options->user};

    const char *name = environment("TENON_LOG");
    if (!name)
        return TN_OK;
    for (log->level = 0; log->level <= TN_LOG_TRACE; log->level++)
        if (strcasecmp(name, names[log->level]) == 0)
            return TN_OK;
    return invalid("TENON_LOG is '%s'; it must be off, warn, info or trace", name);
}

void log_message(const logger *log, int32_t level, const char *format, ...) {
    if (level > log->level)
        return;

    text message = {""};
    va_list arguments;
    va_start(arguments, format);
    text_append_v(&message, format, arguments);
    va_end(arguments);

    /* The callback may call Tenon, and so overwrite the last error. */
    text last_error = {""};
    text_append(&last_error, "%s", tn_last_error());
    log->write(log->user, level, message.chars);
    set_error("%s", last_error.chars);
}
