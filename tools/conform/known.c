#include "known.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };

static int add_line(known_failures *to, char *line, int number) {
    static const char spaces[] = " \t\r";
    line[strcspn(line, "#;")] = '\0';
    line += strspn(line, spaces);
    size_t length = strcspn(line, spaces);
    if (length == 0)
        return SUCCESS;
    if (line[length + strspn(line + length, spaces)] || length >= sizeof to->entries->pattern)
        return failure("%s:%d: expected one pattern such as clip.bf16/every-value, with any comment after #",
                       to->path, number);
    if (to->count == MAX_KNOWN)
        return failure("%s:%d: past the limit of %d patterns", to->path, number, MAX_KNOWN);
    known_failure *entry = &to->entries[to->count++];
    entry->line = number;
    APPEND(entry->pattern, "%.*s", (int)length, line);
    return SUCCESS;
}

int known_read(known_failures *to, const char *path) {
    to->path = path;
    FILE *file = fopen(path, "r");
    if (!file)
        return failure("cannot read %s: %s", path, strerror(errno));
    char *text = allocate(MAX_FILE_BYTES + 2);
    size_t size = fread(text, 1, MAX_FILE_BYTES + 1, file);
    int status = ferror(file)            ? failure("cannot read %s: %s", path, strerror(errno))
                 : size > MAX_FILE_BYTES ? failure("%s is larger than the limit of 1 MiB", path)
                 : strlen(text) != size  ? failure("%s is not UTF-8 text: it holds a zero byte", path)
                                         : SUCCESS;
    fclose(file);
    char *rest = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    const char *line_end = strchr(text, '\n') ? "\n" : "\r";
    for (int number = 1; rest && status == SUCCESS; number++)
        status = add_line(to, strsep(&rest, line_end), number);
    free(text);
    return status;
}

/* A pattern may stop after the operator or after the dtype. */
static bool matches(const char *pattern, const char *name) {
    char whole[160] = "";
    APPEND(whole, "%s%s", pattern, strchr(pattern, '/') ? "" : strchr(pattern, '.') ? "/*" : ".*");
    return fnmatch(whole, name, FNM_CASEFOLD) == 0;
}

bool known_note(known_failures *in, const char *name, bool failed) {
    bool found = false;
    for (known_failure *entry = in->entries; entry < in->entries + in->count; entry++)
        if (matches(entry->pattern, name)) {
            found = true;
            ++*(failed ? &entry->failed : &entry->passed);
        }
    return found;
}
