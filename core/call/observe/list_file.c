#include "list_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "list_content.h"

/* A count field is " *" and twelve digits, padded with spaces. For a count of 1 it is all spaces. */
enum { COUNT_WIDTH = 14 };
static const uint64_t max_count = 999999999999;

/* The limit of a call list, less the room for one more line. */
enum { MAX_FILE_BYTES = (16 << 20) - (16 << 10) };

static tn_status cannot_write(const list_file *file) {
    return invalid("cannot record calls in %s: %s", file->path, strerror(errno));
}

tn_status list_file_init(list_file *file, const char *path) {
    struct stat about;
    *file = (list_file){
        .path = path, .descriptor = -1, .is_regular = stat(path, &about) != 0 || S_ISREG(about.st_mode)};
    if (file->is_regular)
        return TN_OK;
    file->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return file->descriptor < 0 ? cannot_write(file) : TN_OK;
}

void list_file_destroy(list_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
}

/* The count in a field, or 0 if the text is no count field. */
static uint64_t read_field(const char *field) {
    if (field[0] != ' ' || strspn(field, " *0123456789") != COUNT_WIDTH)
        return 0;
    return field[1] == '*' ? strtoull(field + 2, NULL, 10) : 1;
}

static void write_field(char field[COUNT_WIDTH + 1], uint64_t count) {
    if (count == 1)
        snprintf(field, COUNT_WIDTH + 1, "%*s", COUNT_WIDTH, "");
    else
        snprintf(field, COUNT_WIDTH + 1, " *%-*" PRIu64, COUNT_WIDTH - 2,
                 count < max_count ? count : max_count);
}

static tn_status visit_lines(const list_file *file, char *content, size_t size, line_visitor visit,
                             void *user) {
    if (strlen(content) != size || (file->seen == 0 && !is_call_list(content)))
        return invalid("cannot record calls in %s: it holds something that is not a call list", file->path);

    for (char *rest = content; rest;) {
        char *line = strsep(&rest, "\n");
        size_t length = strlen(line);
        if (!rest || length <= COUNT_WIDTH || read_field(line + length - COUNT_WIDTH) == 0)
            continue;
        line[length - COUNT_WIDTH] = '\0';
        TRY(visit(user, line, file->seen + (line - content)));
    }
    return TN_OK;
}

static tn_status read_new_lines(list_file *file, line_visitor visit, void *user) {
    if (file->size < file->seen)
        file->seen = 0; /* The file has been replaced. */

    size_t size = (size_t)(file->size - file->seen);
    char *content = calloc(1, size + 1);
    if (!content)
        return out_of_memory();

    bool has_read = pread(file->descriptor, content, size, file->seen) == (ssize_t)size;
    tn_status status = has_read ? visit_lines(file, content, size, visit, user) : cannot_write(file);
    free(content);
    file->seen = file->size;
    return status;
}

tn_status list_file_lock(list_file *file, line_visitor visit, void *user) {
    if (!file->is_regular)
        return TN_OK;

    file->descriptor = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file->descriptor < 0)
        return cannot_write(file);
    while (flock(file->descriptor, LOCK_EX) != 0)
        if (errno != EINTR)
            return cannot_write(file);

    file->size = lseek(file->descriptor, 0, SEEK_END);
    if (file->size > MAX_FILE_BYTES)
        return invalid("cannot record calls in %s: it has reached the limit of 16 MiB for a call list",
                       file->path);
    return read_new_lines(file, visit, user);
}

/* Closing is not enough, since a child that another thread has forked meanwhile shares the lock. */
void list_file_unlock(list_file *file) {
    if (!file->is_regular || file->descriptor < 0)
        return;
    flock(file->descriptor, LOCK_UN);
    close(file->descriptor);
    file->descriptor = -1;
}

/* What must precede an appended line: the heading of an empty file, or a missing line end. */
static const char *before_next_line(const list_file *file) {
    char last = '\n';
    if (!file->is_regular)
        return "";
    if (file->size == 0)
        return LIST_HEADING;
    return pread(file->descriptor, &last, 1, file->size - 1) == 1 && last != '\n' ? "\n" : "";
}

/* If the line cannot be written whole, the file is cut back to its earlier size. */
static tn_status append_line(list_file *file, const char *call, uint64_t count, off_t *place) {
    char field[COUNT_WIDTH + 1];
    write_field(field, count);
    const char *before = before_next_line(file);
    *place = file->size + (off_t)strlen(before);

    int written = dprintf(file->descriptor, "%s%s%s\n", before, call, field);
    if (written >= 0) {
        file->seen = file->size += written;
        return TN_OK;
    }

    tn_status status = cannot_write(file);
    return file->is_regular && ftruncate(file->descriptor, file->size) != 0 ? cannot_write(file) : status;
}

/* The count of the line at `place`, or 0 if the call is not there, as after someone has edited the file. */
static uint64_t count_at(const list_file *file, const char *call, off_t place) {
    size_t length = strlen(call);
    char *line = calloc(1, length + COUNT_WIDTH + 2);
    bool is_there = line && pread(file->descriptor, line, length + COUNT_WIDTH + 1, place) > 0 &&
                    strncmp(line, call, length) == 0;
    uint64_t count = is_there ? read_field(line + length) : 0;
    free(line);
    return count;
}

tn_status list_file_count(list_file *file, const char *call, uint64_t count, off_t *place) {
    if (!file->is_regular && *place >= 0)
        return TN_OK;
    uint64_t earlier = *place < 0 ? 0 : count_at(file, call, *place);
    if (earlier == 0)
        return append_line(file, call, count, place);

    char field[COUNT_WIDTH + 1];
    write_field(field, earlier + count);
    if (pwrite(file->descriptor, field, COUNT_WIDTH, *place + (off_t)strlen(call)) != COUNT_WIDTH)
        return cannot_write(file);
    return TN_OK;
}
