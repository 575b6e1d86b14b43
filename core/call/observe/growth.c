#include "growth.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* Fewer equal steps may be chance, or a sweep that someone wants in full. */
enum { MIN_STEPS = 4 };

/* Lengths stand in [], and the values of a host input in {}. A list of strides starts with ":[". */
static growing_call parse(const char *line) {
    growing_call call = {0};
    bool has_lengths = false;
    for (const char *next = line; *next; next++) {
        if (strncmp(next, ":[", 2) == 0) {
            next += strcspn(next, "]") - 1;
        } else if (has_lengths && isdigit((unsigned char)*next) && call.count < MAX_GROWING_LENGTHS) {
            char *end;
            call.lengths[call.count++] = strtoll(next, &end, 10) % INT32_MAX;
            next = end - 1;
        } else {
            has_lengths = *next == '[' || *next == '{' || (has_lengths && *next != ']' && *next != '}');
            call.pattern = hash_add(call.pattern, (uint8_t)*next);
        }
    }
    return call;
}

/* The sum of the lengths' growth. 0 if the later call cannot follow the earlier. */
static int64_t growth_between(const growing_call *earlier, const growing_call *later) {
    int64_t total = 0;
    if (!earlier->line || earlier->pattern != later->pattern || earlier->count != later->count)
        return 0;
    for (int i = 0; i < later->count; i++) {
        if (later->lengths[i] < earlier->lengths[i])
            return 0;
        total += later->lengths[i] - earlier->lengths[i];
    }
    return total;
}

static const growing_call *step_before(const growth_history *history, const growing_call *call) {
    const growing_call *nearest = NULL;
    int64_t least = INT64_MAX;
    for (const growing_call *each = history->recent; each < history->recent + REMEMBERED_LINES; each++) {
        int64_t growth = growth_between(each, call);
        if (growth > 0 && growth < least) {
            nearest = each;
            least = growth;
        }
    }
    return nearest;
}

static void follow(growing_call *call, const growing_call *before) {
    for (int i = 0; i < call->count; i++) {
        call->increments[i] = call->lengths[i] - before->lengths[i];
        call->line_size += call->increments[i] ? call->lengths[i] : 0;
    }

    bool keeps_pace = memcmp(call->increments, before->increments, sizeof call->increments) == 0;
    call->steps = keeps_pace ? before->steps + 1 : 1;
    if (call->steps >= MIN_STEPS && call->line_size < 2 * before->line_size) {
        call->line = before->line;
        call->line_size = before->line_size;
    }
}

growing_call *note_growth(growth_history *history, const char *line) {
    growing_call call = parse(line);
    const growing_call *before = step_before(history, &call);
    if (before)
        follow(&call, before);

    growing_call *slot = &history->recent[history->next++ % REMEMBERED_LINES];
    *slot = call;
    return slot;
}
