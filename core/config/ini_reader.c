/* inih parses the lines. The reader here cleans each line first, because inih would cut long section names,
 * join an indented line to the key above, and miss a '#' comment after a value. */
#include "ini_reader.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SECTION = 49 };

/* A line may be as long as a file, and inih needs room for CR, LF and a terminator too. The settings below
 * exist only in Debian's inih, and reach only Tenon's private copy. */
enum { LINE_CAPACITY = MAX_INI_BYTES + 3 };

__attribute__((constructor)) static void allow_long_lines(void) {
    ini_use_stack = false;
    ini_initial_alloc = LINE_CAPACITY;
    ini_max_line = LINE_CAPACITY;
}

#define NO_BREAK_SPACE "\xc2\xa0"
#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_LITTLE_ENDIAN_MARK "\xff\xfe"
#define UTF16_BIG_ENDIAN_MARK "\xfe\xff"

/* Stands for a quoted ';' on the way through inih, which would take it for a comment. */
#define HIDDEN_SEMICOLON '\1'

typedef struct reader {
    arena *memory;
    const char *name, *next, *end;
    int line;
    int bad_heading; /* The line of the current section's heading if that cannot be read, or else 0. */
    ini_entry **tail;
    tn_status status;
} reader;

/* The length of the space at the start of a string. Text pasted from a web page has no-break spaces. */
static size_t space_at(const char *string) {
    if (*string == ' ' || *string == '\t')
        return 1;
    return strncmp(string, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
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
static tn_status copy_code(const char *next, const char *end, char *code) {
    size_t used = 0;
    size_t kept = 0; /* As `used`, but without trailing spaces. */
    char quote = 0;  /* The quote that is open. */
    char last = 0;   /* The last character that is no space. */
    tn_status status = TN_OK;
    for (; next < end; next++) {
        char c = *next;
        bool is_no_break_space = end - next > 1 && space_at((char[]){c, next[1], 0}) == 2;
        if (!quote && is_no_break_space) {
            c = ' ';
            next++;
        }
        bool space = c == ' ' || c == '\t' || c == '\f';

        /* A comment starts at the start of the line, or after a space, a heading or a quoted string. */
        if (!quote && (c == ';' || c == '#') && (used == 0 || used > kept || strchr("]\"'", last)))
            break;
        if (!space && (unsigned char)c < ' ') {
            status = invalid("the line holds control character %d", c);
            continue;
        }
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
    return quote ? invalid("the quote %c is not closed", quote) : status;
}

static tn_status check_heading(const char *code) {
    const char *close = strchr(code, ']');
    if (code[0] != '[' || !close || close[1])
        return invalid("expected [section] alone on its line, not '%s'", code);
    if (close - code - 1 > MAX_SECTION)
        return invalid("the section name is longer than %d bytes", MAX_SECTION);
    return TN_OK;
}

/* The keys under a heading that cannot be read must not go to the section before it. */
static tn_status check_key(const reader *input, const char *code) {
    if (!strpbrk(code, "=:"))
        return invalid("expected [section] or key = value");
    if (input->bad_heading)
        return invalid("its section is not known, because of line %d", input->bad_heading);
    return TN_OK;
}

/* A heading with a mistake may have lost either bracket. */
static bool is_meant_as_heading(const char *code) {
    return code[0] == '[' || (strchr(code, ']') && !strpbrk(code, "[=:"));
}

/* Cleans a line into `code`, and checks it, so that inih never meets a line that it cannot parse. */
static tn_status read_line(reader *input, const char *start, const char *end, char *code) {
    tn_status status = copy_code(start, end, code);
    if (!is_meant_as_heading(code))
        return status == TN_OK && code[0] ? check_key(input, code) : status;

    if (status == TN_OK)
        status = check_heading(code);
    input->bad_heading = status == TN_OK ? 0 : input->line;
    return status;
}

static ini_entry *append_entry(reader *input, const char *section, const char *key, const char *value) {
    ini_entry *entry = ini_entry_make(input->memory, section, key, value,
                                      arena_format(input->memory, "%s:%d", input->name, input->line));
    if (!entry) {
        input->status = out_of_memory();
        return NULL;
    }
    *input->tail = entry;
    input->tail = &entry->next;
    return entry;
}

static void append_fault(reader *input) {
    const char *fault = arena_format(input->memory, "%s", tn_last_error());
    ini_entry *entry = append_entry(input, "", "", "");
    if (entry && fault)
        entry->fault = fault;
    else
        input->status = out_of_memory();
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
    skip(input, UTF8_MARK); /* On any line, since files get concatenated. */
    const char *start = input->next;
    while (input->next < input->end && *input->next != '\n' && *input->next != '\r')
        input->next++;

    if (read_line(input, start, input->next, line) != TN_OK) {
        append_fault(input);
        line[0] = '\0';
    }

    skip(input, "\r");
    skip(input, "\n");
    return line;
}

static int add_entry(void *user, const char *section, const char *key, const char *value) {
    ini_entry *entry = append_entry(user, section, key, value);
    if (!entry)
        return 0;
    for (char *c = entry->value; (c = strchr(c, HIDDEN_SEMICOLON));)
        *c = ';';
    entry->value = unquote(entry->value);
    return 1;
}

tn_status ini_read_text(arena *memory, const char *name, const char *bytes, size_t size,
                        ini_entry **entries) {
    reader input = {.memory = memory, .name = name, .next = bytes, .end = bytes + size, .tail = entries};
    *entries = NULL;
    if (size > MAX_INI_BYTES)
        return invalid("%s: larger than the limit of %d KiB", name, MAX_INI_BYTES >> 10);
    bool starts_with_wide_letter = size >= 2 && !bytes[0] != !bytes[1];
    if (skip(&input, UTF16_LITTLE_ENDIAN_MARK) || skip(&input, UTF16_BIG_ENDIAN_MARK) ||
        starts_with_wide_letter)
        return invalid("%s: saved as UTF-16; save it as UTF-8", name);

    if (ini_parse_stream(next_line, &input, add_entry, &input) < 0)
        return out_of_memory();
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
