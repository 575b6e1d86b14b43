#include "known.h"

#include <fnmatch.h>
#include <string.h>

#include "conformance/io/text_file.h"

static int add_pattern(known_failures *known, text_line line) {
    if (strchr(line.text, ' ') || strlen(line.text) >= PATTERN_SIZE)
        return failure("%s:%d: expected one pattern such as clip.bf16/every-value, with any comment after #",
                       known->path, line.number);
    if (known->count == MAX_KNOWN)
        return failure("%s:%d: past the limit of %d patterns", known->path, line.number, MAX_KNOWN);

    known_failure *entry = &known->entries[known->count++];
    entry->line = line.number;
    APPEND(entry->pattern, "%s", line.text);
    return SUCCESS;
}

int known_read(known_failures *known, const char *path) {
    known->path = path;
    text_file file;
    int status = text_file_read(&file, path, 1, "#;");
    for (int i = 0; i < file.count && status == SUCCESS; i++)
        status = add_pattern(known, file.lines[i]);
    text_file_free(&file);
    return status;
}

static bool matches_with(const char *pattern, const char *suffix, const char *name) {
    char whole[PATTERN_SIZE + 8] = "";
    APPEND(whole, "%s%s", pattern, suffix);
    return fnmatch(whole, name, FNM_CASEFOLD) == 0;
}

/* A pattern may stop after the operator or after the dtype. */
static bool matches(const char *pattern, const char *name) {
    if (strchr(pattern, '/'))
        return matches_with(pattern, "", name);
    return matches_with(pattern, "/*", name) || matches_with(pattern, ".*", name);
}

bool known_note(known_failures *known, const char *name, bool failed) {
    bool found = false;
    for (known_failure *entry = known->entries; entry < known->entries + known->count; entry++)
        if (matches(entry->pattern, name)) {
            found = true;
            if (failed)
                entry->failed++;
            else
                entry->passed++;
        }
    return found;
}
