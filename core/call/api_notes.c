/* What a library on top of Tenon can add to a context's log and call list. */
#include <string.h>

#include "context.h"

void tn_context_log(tn_context *context, int32_t level, const char *message) {
    if (context && message)
        log_message(&context->runtime.log, level, "%s", message);
}

int32_t tn_context_records(const tn_context *context) {
    return context && context->runtime.config.record;
}

void tn_context_count_note(tn_context *context, const char *note) {
    if (!tn_context_records(context) || !note)
        return;

    text line = {""};
    text_append(&line, "# %.*s", (int)strcspn(note, "\r\n"), note);
    runtime *shared = &context->runtime;
    recorded_call *entry = recorder_find(&shared->recorder, line.chars, &shared->log);
    if (entry)
        recorder_count(&shared->recorder, entry, &shared->log);
}
