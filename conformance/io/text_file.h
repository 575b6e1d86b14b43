/* A file of lines, as people save them. */
#ifndef CONFORMANCE_IO_TEXT_FILE_H
#define CONFORMANCE_IO_TEXT_FILE_H

#include "program.h"

typedef struct text_line {
    int number;
    char *text;
} text_line;

/* A file's lines that are not blank. They have no comment, no space at either end, and no white space other
 * than single plain spaces. */
typedef struct text_file {
    const char *path;
    char *memory;
    text_line *lines;
    int count;

    /* The lines that are nothing but a comment, with their marks. Their white space is reduced too. */
    text_line *comments;
    int comment_count;
} text_file;

/* A comment starts with one of `comment_marks`, outside double quotes. Call text_file_free whatever this
 * returns. */
int text_file_read(text_file *file, const char *path, int max_mebibytes, const char *comment_marks);

/* Like text_file_read, for bytes in memory that end with a zero. The file takes ownership of them. */
int text_file_split(text_file *file, char *bytes, size_t size, const char *comment_marks);

void text_file_free(text_file *file);

#endif
