#include "transfer_notes.h"

#include <stdlib.h>
#include <string.h>

/* A note is counted as a call is: by *N at its end, or else once. */
static uint64_t count_of(const text_file *calls, const char *note) {
    uint64_t count = 0;
    for (int i = 0; i < calls->comment_count; i++) {
        const char *comment = calls->comments[i].text;
        if (strncasecmp(comment, note, strlen(note)) != 0)
            continue;
        const char *rest = comment + strlen(note);
        if (!*rest)
            count++;
        else if (strncmp(rest, " *", 2) == 0)
            count += strtoull(rest + 2, NULL, 10);
    }
    return count;
}

uint64_t noted_transfers(const text_file *calls) {
    return count_of(calls, "# A transfer between the host and a device");
}

uint64_t noted_saving(const text_file *calls, const char *backend, const char *op, tn_dtype dtype) {
    char *note = format("# A transfer that %s would save with %s.%s", backend, op, tn_dtype_name(dtype));
    uint64_t count = count_of(calls, note);
    free(note);
    return count;
}
