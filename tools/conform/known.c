#include "known.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };

static int add_line(known_failures *known, char *line, int number) {
    static const char spaces[] = " \t\r";
    line[strcspn(line, "#;")] = '\0';
    line += strspn(line, spaces);
    size_t length = strcspn(line, spaces);
    if (length == 0)
        return SUCCESS;
    if (line[length + strspn(line + length, spaces)] || length >= sizeof known->entries->pattern)
        return failure("%s:%d: expected one pattern such as clip.bf16/every-value, with any comment after #",
                       known->path, number);
    if (known->count == MAX_KNOWN)
        return failure("%s:%d: past the limit of %d patterns", known->path, number, MAX_KNOWN);
    known_failure *entry = &known->entries[known->count++];
    entry->line = number;
    APPEND(entry->pattern, "%.*s", (int)length, line);
    return SUCCESS;
}

static int check_text(FILE *file, const char *path, const char *text, size_t size) {
    if (ferror(file))
        return failure("cannot read %s: %s", path, strerror(errno));
    if (size > MAX_FILE_BYTES)
        return failure("%s is larger than the limit of 1 MiB", path);
    if (strlen(text) != size)
        return failure("%s is not UTF-8 text: it holds a zero byte", path);
    return SUCCESS;
}

int known_read(known_failures *known, const char *path) {
    known->path = path;
    FILE *file = fopen(path, "r");
    if (!file)
        return failure("cannot read %s: %s", path, strerror(errno));
    char *text = allocate(MAX_FILE_BYTES + 2);
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
    int status = check_text(file, path, text, size);
    fclose(file);
    char *rest = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; rest && status == SUCCESS; number++)
        status = add_line(known, strsep(&rest, line_end), number);
    free(text);
    return status;
}

static bool matches_with(const char *pattern, const char *ending, const char *name) {
    char whole[PATTERN_SIZE + 8] = "";
    APPEND(whole, "%s%s", pattern, ending);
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
