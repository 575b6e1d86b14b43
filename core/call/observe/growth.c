#include "growth.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* Fewer equal steps may be chance, or a sweep that someone wants in full. */
enum { MIN_STEPS = 4 };

/* What the numbers at some place in a line are. */
typedef enum number_kind { OTHER, LENGTHS, STRIDES } number_kind;

/* Lengths stand in [] and after "shape=", and the values of a host input in {}. Strides stand in :[]. */
static number_kind kind_after(const char *line, const char *mark, number_kind before) {
    const size_t name_length = strlen("shape");
    if (*mark == '[')
        return mark > line && mark[-1] == ':' ? STRIDES : LENGTHS;
    if (*mark == '=' && (size_t)(mark - line) >= name_length)
        return strncmp(mark - name_length, "shape", name_length) == 0 ? LENGTHS : OTHER;
    if (*mark == '{')
        return LENGTHS;
    return strchr("]} ", *mark) ? OTHER : before;
}

static growing_call parse(const char *line) {
    growing_call call = {0};
    number_kind kind = OTHER;
    for (const char *next = line; *next;) {
        if (kind == OTHER || !isdigit((unsigned char)*next) || call.count == MAX_GROWING_LENGTHS) {
            kind = kind_after(line, next, kind);
            call.pattern = hash_add(call.pattern, (uint8_t)*next++);
            continue;
        }

        char *end;
        int64_t number = strtoll(next, &end, 10) % INT32_MAX;
        next = end;
        if (kind == STRIDES)
            call.stride_sum += number;
        else
            call.lengths[call.count++] = number;
    }
    return call;
}

/* The sum of the lengths' growth, or else the strides'. Not positive if the later call cannot follow the
 * earlier. */
static int64_t growth_between(const growing_call *earlier, const growing_call *later) {
    int64_t total = 0;
    if (!earlier->line || earlier->pattern != later->pattern || earlier->count != later->count)
        return 0;
    for (int i = 0; i < later->count; i++) {
        if (later->lengths[i] < earlier->lengths[i])
            return 0;
        total += later->lengths[i] - earlier->lengths[i];
    }
    return total > 0 ? total : later->stride_sum - earlier->stride_sum;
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

    /* A new row of a growing cache has fixed lengths, and only its strides grow. */
    if (call->line_size == 0) {
        call->increments[0] = call->stride_sum - before->stride_sum;
        call->line_size = call->stride_sum;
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
