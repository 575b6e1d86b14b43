#include "tuned_file.h"

#include <stdlib.h>
#include <string.h>

/* FNV-1a. The checksum is stored in users' files, so this must never change. */
static uint32_t checksum_of(const char *text) {
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}

static char *first_line_for(const char *rules) {
    return format(
        "; Written by `tenon tune`, which replaces this file unless it is edited. Checksum %08" PRIx32 ".\n",
        checksum_of(rules));
}

static bool is_unedited(const char *content) {
    const char *end_of_first_line = strchr(content, '\n');
    if (!end_of_first_line)
        return false;

    char *expected = first_line_for(end_of_first_line + 1);
    bool matches = strncmp(content, expected, strlen(expected)) == 0;
    free(expected);
    return matches;
}

static const file_kind unedited_ranking = {.name = "known to be as tenon tune wrote it",
                                           .recognises = is_unedited};

int tuned_file_open(tuned_file *file, const char *path) {
    CHECK(whole_file_open(&file->output, path, &unedited_ranking));
    file->rules = open_memstream(&file->text, &file->size);
    return file->rules ? SUCCESS : whole_files_finish(&file->output, 1, failure("out of memory"));
}

int tuned_file_finish(tuned_file *file, int status) {
    if (fclose(file->rules) != 0 && status == SUCCESS)
        status = failure("out of memory");

    /* Tuning takes long enough for someone to edit the old file meanwhile. */
    if (status == SUCCESS)
        status = whole_file_check(file->output.name, &unedited_ranking);

    if (status == SUCCESS) {
        char *first_line = first_line_for(file->text);
        fprintf(file->output.stream, "%s%s", first_line, file->text);
        free(first_line);
    }

    free(file->text);
    return whole_files_finish(&file->output, 1, status);
}
