#include "call_file.h"

#include "conformance/library/listed_call.h"

enum { MAX_MEBIBYTES = 16, MAX_CALLS = 100000 };

int call_file_read(text_file *file, const char *path) {
    CHECK(text_file_read(file, path, MAX_MEBIBYTES, "#"));
    if (file->count == 0)
        return failure("%s has no calls", path);
    if (file->count > MAX_CALLS)
        return failure("%s:%d: past the limit of %d calls", path, file->lines[MAX_CALLS].number, MAX_CALLS);

    for (const text_line *line = file->lines; line < file->lines + file->count; line++)
        if (strlen(line->text) > LONGEST_CALL_LINE)
            return failure("%s:%d: the line is longer than the limit of %d characters", path, line->number,
                           LONGEST_CALL_LINE);
    return SUCCESS;
}
