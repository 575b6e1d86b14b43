/* inih parses the lines, and the reader here keeps from it what it gets wrong: it would cut long
 * section names, join an indented line to the key above, and miss a '#' comment after a value. */
#include "ini_reader.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SECTION = 49 };

/* A line may be as long as a file. These settings are those of Debian's inih, and reach only our own copy. */
enum { LINE_CAPACITY = MAX_INI_BYTES + 3 };

__attribute__((constructor)) static void allow_long_lines(void) {
    ini_use_stack = false;
    ini_initial_alloc = LINE_CAPACITY;
    ini_max_line = LINE_CAPACITY;
}

/* Stands for a quoted ';' on the way through inih, which would take it for a comment. */
#define HIDDEN_SEMICOLON '\1'

typedef struct reader {
    arena *memory;
    const char *name, *next, *end;
    int line;
    ini_entry **tail;
    tn_status status;
} reader;

/* The length of the space at the start of a string. Text pasted from a web page has no-break spaces. */
static size_t space_at(const char *string) {
    if (*string == ' ' || *string == '\t')
        return 1;
    return strncmp(string, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

char *trim(char *string) {
    while (space_at(string))
        string += space_at(string);
    char *end = string;
    for (char *c = string; *c;) {
        size_t space = space_at(c);
        c += space ? space : 1;
        if (!space)
            end = c;
    }
    *end = '\0';
    return string;
}

char *unquote(char *string) {
    size_t length = strlen(string);
    if (length < 2 || !strchr("\"'", string[0]) || strchr(string + 1, string[0]) != string + length - 1)
        return string;
    string[length - 1] = '\0';
    return string + 1;
}

static char lower_case(char letter) {
    if (letter < 'A' || letter > 'Z')
        return letter;
    return (char)(letter - 'A' + 'a');
}

void clean_name(char *name) {
    char *end = name;
    for (char *rest = name; rest;) {
        for (const char *c = trim(strsep(&rest, ".")); *c; c++)
            *end++ = lower_case(*c);
        *end++ = rest ? '.' : '\0';
    }
}

ini_entry *ini_entry_make(arena *memory, const char *section, const char *key, const char *value,
                          const char *origin) {
    ini_entry *entry = origin ? arena_allocate(memory, sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    *entry = (ini_entry){
        .section = arena_format(memory, "%s", section),
        .key = arena_format(memory, "%s", key),
        .value = arena_format(memory, "%s", value),
        .origin = origin,
    };
    if (!entry->section || !entry->key || !entry->value)
        return NULL;
    clean_name(entry->section);
    clean_name(entry->key);
    return entry;
}

/* Copies a line without its comment and its outer spaces. A quote opens only at the start of a value or a
 * list item, so an apostrophe inside a path is plain text. */
static tn_status copy_code(const reader *input, const char *next, const char *end, char *code) {
    size_t used = 0, kept = 0;
    char quote = 0, last = 0;
    for (; next < end; next++) {
        char c = *next;
        if (!quote && end - next > 1 && space_at((char[]){c, next[1], 0}) == 2) {
            c = ' ';
            next++;
        }
        bool space = c == ' ' || c == '\t' || c == '\f';
        if (!quote && (c == ';' || c == '#') && (used == 0 || used > kept || strchr("]\"'", last)))
            break;
        if (!space && (unsigned char)c < ' ')
            return invalid("%s:%d: the line holds control character %d", input->name, input->line, c);
        if (space && used == 0)
            continue;
        if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\'') && last && strchr("=:,", last))
            quote = c;
        code[used++] = (char)(quote && c == ';' ? HIDDEN_SEMICOLON : c);
        if (!space) {
            kept = used;
            last = c;
        }
    }
    code[kept] = '\0';
    return quote ? invalid("%s:%d: the quote %c is not closed", input->name, input->line, quote) : TN_OK;
}

static tn_status check_section(const reader *input, const char *line) {
    const char *close = strchr(line, ']');
    if (!close || close[1])
        return invalid("%s:%d: expected [section] alone on its line, not '%s'", input->name, input->line,
                       line);
    if (close - line - 1 > MAX_SECTION)
        return invalid("%s:%d: the section name is longer than %d bytes", input->name, input->line,
                       MAX_SECTION);
    return TN_OK;
}

static bool skip(reader *input, const char *prefix) {
    size_t length = strlen(prefix);
    if ((size_t)(input->end - input->next) < length || memcmp(input->next, prefix, length) != 0)
        return false;
    input->next += length;
    return true;
}

static char *next_line(char *line, int capacity, void *stream) {
    reader *input = stream;
    if (input->status != TN_OK || input->next == input->end || capacity < LINE_CAPACITY)
        return NULL;
    input->line++;
    skip(input, "\xef\xbb\xbf"); /* On any line, since files get concatenated. */
    const char *start = input->next;
    while (input->next < input->end && *input->next != '\n' && *input->next != '\r')
        input->next++;
    input->status = copy_code(input, start, input->next, line);
    skip(input, "\r");
    skip(input, "\n");
    if (input->status == TN_OK && line[0] == '[')
        input->status = check_section(input, line);
    return input->status == TN_OK ? line : NULL;
}

static int add_entry(void *user, const char *section, const char *key, const char *value) {
    reader *input = user;
    ini_entry *entry = ini_entry_make(input->memory, section, key, value,
                                      arena_format(input->memory, "%s:%d", input->name, input->line));
    if (!entry) {
        input->status = out_of_memory();
        return 0;
    }
    for (char *c = entry->value; (c = strchr(c, HIDDEN_SEMICOLON));)
        *c = ';';
    entry->value = unquote(entry->value);
    *input->tail = entry;
    input->tail = &entry->next;
    return 1;
}

tn_status ini_read_text(arena *memory, const char *name, const char *bytes, size_t size,
                        ini_entry **entries) {
    reader input = {.memory = memory, .name = name, .next = bytes, .end = bytes + size, .tail = entries};
    *entries = NULL;
    if (size > MAX_INI_BYTES)
        return invalid("%s: larger than the limit of %d KiB", name, MAX_INI_BYTES >> 10);
    if (skip(&input, "\xff\xfe") || skip(&input, "\xfe\xff"))
        return invalid("%s: saved as UTF-16; save it as UTF-8", name);
    if (memchr(bytes, 0, size))
        return invalid("%s: not UTF-8 text: it holds a zero byte", name);
    int bad_line = ini_parse_stream(next_line, &input, add_entry, &input);
    if (bad_line < 0)
        return out_of_memory();
    if (input.status == TN_OK && bad_line)
        return invalid("%s:%d: expected [section] or key = value", name, bad_line);
    return input.status;
}

static tn_status read_stream(arena *memory, const char *path, FILE *file, ini_entry **entries) {
    char *bytes = malloc(MAX_INI_BYTES + 1);
    if (!bytes)
        return out_of_memory();
    size_t size = fread(bytes, 1, MAX_INI_BYTES + 1, file);
    tn_status status;
    if (ferror(file))
        status = invalid("%s: %s", path, strerror(errno));
    else
        status = ini_read_text(memory, path, bytes, size, entries);
    free(bytes);
    return status;
}

tn_status ini_read_file(arena *memory, const char *path, ini_entry **entries) {
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOMEM)
        return out_of_memory();
    if (!file)
        return invalid("%s: %s", path, strerror(errno));
    tn_status status = read_stream(memory, path, file, entries);
    fclose(file);
    return status;
}
