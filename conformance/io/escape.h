/* Escaping text from outside, such as a plugin's messages, so that no terminal or parser interprets it. Bytes
 * that are not UTF-8 become U+FFFD. */
#ifndef CONFORMANCE_IO_ESCAPE_H
#define CONFORMANCE_IO_ESCAPE_H

#include <stdbool.h>
#include <stdio.h>

/* For a terminal: control characters become '?'. */
void put_plain(FILE *stream, const char *text);

/* Like put_plain, padded with spaces to a width. */
void put_column(FILE *stream, const char *text, int width);

/* A JSON string with its quotes, or null. */
void put_json(FILE *stream, const char *text);

static inline const char *json_bool(bool truth) {
    return truth ? "true" : "false";
}

/* Writes `before`, then "key": and the JSON string. */
void put_json_member(FILE *stream, const char *before, const char *key, const char *text);

/* For XML and HTML, in content and in quoted attributes. */
void put_markup(FILE *stream, const char *text);

/* One word of a shell command. */
void put_shell(FILE *stream, const char *text);

#endif
