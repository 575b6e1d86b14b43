#include "escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* The length of a UTF-8 sequence, or 0 for a byte that cannot start one. */
static size_t sequence_length(unsigned char first) {
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    if (first < 0xe0)
        return 2;
    return first < 0xf0 ? 3 : 4;
}

/* The length of the character at `text`, or 0 if it is not UTF-8 or is one that XML forbids. */
static size_t decode(const char *text, uint32_t *code) {
    static const uint32_t min_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = sequence_length(bytes[0]);

    *code = length > 1 ? bytes[0] & 0xffU >> (length + 1) : bytes[0];
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }

    bool is_overlong = *code < min_code[length];
    bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    bool is_no_character = *code == 0xfffe || *code == 0xffff || *code > 0x10ffff;
    return is_overlong || is_surrogate || is_no_character ? 0 : length;
}

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/* `special` either writes a character's escape and returns true, or returns false to have the character
 * copied. Returns the number of characters. */
static int put_escaped(FILE *stream, const char *text, bool (*special)(FILE *stream, uint32_t code)) {
    int count = 0;
    for (; *text; count++) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length == 0)
            fputs(REPLACEMENT, stream);
        else if (!special(stream, code))
            fwrite(text, 1, length, stream);
        text += length ? length : 1;
    }
    return count;
}

static bool plain(FILE *stream, uint32_t code) {
    return is_control(code) && fputc('?', stream);
}

static bool json(FILE *stream, uint32_t code) {
    if (code == '"' || code == '\\')
        return fprintf(stream, "\\%c", (int)code);
    return is_control(code) && fprintf(stream, "\\u%04x", code);
}

static bool markup(FILE *stream, uint32_t code) {
    return plain(stream, code) ||
           (code < 0x80 && strchr("<>&\"'", (int)code) && fprintf(stream, "&#%u;", code));
}

void put_plain(FILE *stream, const char *text) {
    put_escaped(stream, text, plain);
}

void put_column(FILE *stream, const char *text, int width) {
    int used = put_escaped(stream, text, plain);
    fprintf(stream, "%*s", used < width ? width - used : 1, "");
}

void put_json(FILE *stream, const char *text) {
    if (!text) {
        fputs("null", stream);
        return;
    }

    fputc('"', stream);
    put_escaped(stream, text, json);
    fputc('"', stream);
}

void put_json_member(FILE *stream, const char *before, const char *key, const char *text) {
    fprintf(stream, "%s\"%s\": ", before, key);
    put_json(stream, text);
}

void put_markup(FILE *stream, const char *text) {
    put_escaped(stream, text, markup);
}

void put_shell(FILE *stream, const char *text) {
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
    bool quoted = !*text || text[strspn(text, safe)];

    fputs(quoted ? "'" : "", stream);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stream);
        else
            fputc(*text, stream);
    fputs(quoted ? "'" : "", stream);
}
