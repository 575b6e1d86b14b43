#include "text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* The length in bytes of the white space at `text`, or 0. A byte-order mark counts, since one is left
 * wherever two files were joined. */
static size_t space_length(const char *text) {
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        return strlen(BYTE_ORDER_MARK);
    if (strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
        return strlen(NO_BREAK_SPACE);
    return strchr(" \t\r\f\v", *text) ? 1 : 0;
}

/* Removes the comment, and reduces the white space outside quotes, in place. */
static void clean(char *line, const char *comment_marks) {
    char *written = line;
    bool in_quotes = false;
    for (const char *read = line; *read && (in_quotes || !strchr(comment_marks, *read));) {
        size_t space = in_quotes ? 0 : space_length(read);
        in_quotes ^= *read == '"';
        if (space == 0)
            *written++ = *read++;
        else if (written > line && written[-1] != ' ')
            *written++ = ' ';
        read += space;
    }

    while (written > line && written[-1] == ' ')
        written--;
    *written = '\0';
}

/* Ends the line at `text`, and returns the next one, or NULL. */
static char *cut_line(char *text) {
    char *end = text + strcspn(text, "\r\n");
    if (!*end)
        return NULL;
    char *next = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
    *end = '\0';
    return next;
}

int text_file_split(text_file *file, char *bytes, size_t size, const char *comment_marks) {
    file->memory = bytes;
    if (strncmp(bytes, "\xff\xfe", 2) == 0 || strncmp(bytes, "\xfe\xff", 2) == 0)
        return failure("%s is not UTF-8 text: it is UTF-16; save it as UTF-8", file->path);
    if (strlen(bytes) != size)
        return failure("%s is not UTF-8 text: it holds a zero byte", file->path);

    file->lines = allocate((size / 2 + 1) * sizeof *file->lines);
    file->comments = allocate((size / 2 + 1) * sizeof *file->comments);
    int number = 1;
    for (char *line = bytes, *next; line; line = next, number++) {
        next = cut_line(line);
        clean(line, "");
        if (*line && strchr(comment_marks, *line)) {
            file->comments[file->comment_count++] = (text_line){.number = number, .text = line};
            continue;
        }

        clean(line, comment_marks);
        if (*line)
            file->lines[file->count++] = (text_line){.number = number, .text = line};
    }
    return SUCCESS;
}

int text_file_read(text_file *file, const char *path, int max_mebibytes, const char *comment_marks) {
    *file = (text_file){.path = path};
    FILE *stream = fopen(path, "re");
    if (!stream)
        return failure("cannot read %s: %s", path, strerror(errno));

    size_t limit = (size_t)max_mebibytes << 20;
    file->memory = allocate(limit + 2);
    size_t size = fread(file->memory, 1, limit + 1, stream);
    int error = ferror(stream) ? errno : 0;
    fclose(stream);

    if (error)
        return failure("cannot read %s: %s", path, strerror(error));
    if (size > limit)
        return failure("%s is larger than the limit of %d MiB", path, max_mebibytes);
    return text_file_split(file, file->memory, size, comment_marks);
}

void text_file_free(text_file *file) {
    free(file->memory);
    free(file->lines);
    free(file->comments);
}
