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

#define HEADING "# Calls recorded by Tenon. *N after a call says that it was made N times.\n"

enum { COUNT_WIDTH = 14, LARGEST_FILE = 16 << 20 };
static const uint64_t largest_count = 999999999999;

static tn_status cannot_write(const list_file *file) {
    return invalid("cannot record calls in %s: %s", file->path, strerror(errno));
}

static tn_status read_content(list_file *file) {
    while (flock(file->descriptor, LOCK_EX) != 0)
        if (errno != EINTR)
            return cannot_write(file);
    off_t size = lseek(file->descriptor, 0, SEEK_END);
    if (size > LARGEST_FILE)
        return invalid("cannot record calls in %s: it is past the limit of 16 MiB for a call list",
                       file->path);
    file->content = calloc(1, (size_t)size + 2);
    if (!file->content)
        return out_of_memory();
    file->content[0] = '\n';
    file->size = (size_t)size;
    if (pread(file->descriptor, file->content + 1, file->size, 0) != size)
        return cannot_write(file);
    if (strlen(file->content + 1) != file->size)
        return invalid("cannot record calls in %s: it holds something that is not text", file->path);
    return TN_OK;
}

tn_status list_file_open(list_file *file, const char *path) {
    *file =
        (list_file){.path = path, .descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666)};
    struct stat about;
    if (file->descriptor < 0 || fstat(file->descriptor, &about) != 0)
        return cannot_write(file);
    file->is_regular = S_ISREG(about.st_mode);
    return file->is_regular ? read_content(file) : TN_OK;
}

/* A child that another thread has forked meanwhile shares the lock, so closing alone would not free it. */
void list_file_close(list_file *file) {
    if (file->descriptor >= 0) {
        flock(file->descriptor, LOCK_UN);
        close(file->descriptor);
    }
    free(file->content);
}

/* The count of the line that starts at `line`, if it is that of the call and has its field. Otherwise 0. */
static uint64_t count_at(const char *line, const char *call) {
    size_t length = strlen(call);
    const char *field = line + length;
    if (line[-1] != '\n' || strncmp(line, call, length) != 0 ||
        strspn(field, " *0123456789") != COUNT_WIDTH || field[0] != ' ')
        return 0;
    return field[1] == '*' ? strtoull(field + 2, NULL, 10) : 1;
}

/* Returns the count so far, or 0 if the file has no such line. */
static uint64_t find_line(const list_file *file, const char *call, size_t *place) {
    const char *start = file->content + 1;
    if (*place < file->size && count_at(start + *place, call))
        return count_at(start + *place, call);
    for (const char *line = strstr(start, call); line; line = strstr(line + 1, call))
        if (count_at(line, call)) {
            *place = (size_t)(line - start);
            return count_at(line, call);
        }
    return 0;
}

static void write_field(char field[COUNT_WIDTH + 1], uint64_t count) {
    if (count == 1)
        snprintf(field, COUNT_WIDTH + 1, "%*s", COUNT_WIDTH, "");
    else
        snprintf(field, COUNT_WIDTH + 1, " *%-*" PRIu64, COUNT_WIDTH - 2,
                 count < largest_count ? count : largest_count);
}

/* A line that does not fit on the disk is taken back. */
static tn_status append_line(const list_file *file, const char *call, uint64_t count, size_t *place) {
    char field[COUNT_WIDTH + 1];
    write_field(field, count);
    off_t end = lseek(file->descriptor, 0, SEEK_END);
    const char *before = "";
    if (file->is_regular && end == 0)
        before = HEADING;
    else if (file->is_regular && (size_t)end == file->size && file->content[file->size] != '\n')
        before = "\n";
    *place = (size_t)end + strlen(before);
    if (dprintf(file->descriptor, "%s%s%s\n", before, call, field) >= 0)
        return TN_OK;
    tn_status status = cannot_write(file);
    return file->is_regular && ftruncate(file->descriptor, end) != 0 ? cannot_write(file) : status;
}

tn_status list_file_count(list_file *file, const char *call, uint64_t count, size_t *place) {
    uint64_t earlier = file->is_regular ? find_line(file, call, place) : 0;
    if (earlier == 0)
        return append_line(file, call, count, place);
    char field[COUNT_WIDTH + 1];
    write_field(field, earlier + count);
    return pwrite(file->descriptor, field, COUNT_WIDTH, (off_t)(*place + strlen(call))) == COUNT_WIDTH
               ? TN_OK
               : cannot_write(file);
}
