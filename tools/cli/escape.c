#include "escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* The length of the character at `text`, or 0 if it is not UTF-8 or is one that XML forbids. */
static size_t decode(const char *text, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] < 0x80   ? 1
                    : bytes[0] < 0xc0 ? 0
                    : bytes[0] < 0xe0 ? 2
                    : bytes[0] < 0xf0 ? 3
                    : bytes[0] < 0xf8 ? 4
                                      : 0;
    *code = length > 1 ? bytes[0] & 0xffU >> (length + 1) : bytes[0];
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool forbidden = *code < least[length] || *code > 0x10ffff || *code >> 11 == 0x1b || *code >> 1 == 0x7fff;
    return forbidden ? 0 : length;
}

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/* `special` writes a character its own way, or returns false to have it copied. Returns the number of
 * characters. */
static int put_escaped(FILE *to, const char *text, bool (*special)(FILE *to, uint32_t code)) {
    int count = 0;
    for (; *text; count++) {
        uint32_t code;
        size_t length = decode(text, &code);
        if (length == 0)
            fputs(REPLACEMENT, to);
        else if (!special(to, code))
            fwrite(text, 1, length, to);
        text += length ? length : 1;
    }
    return count;
}

static bool plain(FILE *to, uint32_t code) {
    return is_control(code) && fputc('?', to);
}

static bool json(FILE *to, uint32_t code) {
    if (code == '"' || code == '\\')
        return fprintf(to, "\\%c", (int)code);
    return is_control(code) && fprintf(to, "\\u%04x", code);
}

static bool markup(FILE *to, uint32_t code) {
    return plain(to, code) || (code < 0x80 && strchr("<>&\"'", (int)code) && fprintf(to, "&#%u;", code));
}

void put_plain(FILE *to, const char *text) {
    put_escaped(to, text, plain);
}

void put_column(FILE *to, const char *text, int width) {
    int used = put_escaped(to, text, plain);
    fprintf(to, "%*s", used < width ? width - used : 1, "");
}

void put_json(FILE *to, const char *text) {
    if (!text) {
        fputs("null", to);
        return;
    }
    fputc('"', to);
    put_escaped(to, text, json);
    fputc('"', to);
}

void put_json_member(FILE *to, const char *before, const char *key, const char *text) {
    fprintf(to, "%s\"%s\": ", before, key);
    put_json(to, text);
}

void put_markup(FILE *to, const char *text) {
    put_escaped(to, text, markup);
}

void put_shell(FILE *to, const char *text) {
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@";
    bool quoted = !*text || text[strspn(text, safe)];
    fputs(quoted ? "'" : "", to);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", to);
        else
            fputc(*text, to);
    fputs(quoted ? "'" : "", to);
}
