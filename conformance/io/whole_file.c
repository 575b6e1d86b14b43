#include "whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "temporaries.h"

static int cannot_write(const char *path) {
    return failure("cannot write %s: %s", path, strerror(errno));
}

/* The real path of the folder that holds `path`, or NULL if there is none. */
static char *folder_of(const char *path) {
    char *copy = format("%s", path), *folder = realpath(dirname(copy), NULL);
    free(copy);
    return folder;
}

static const char *last_part(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_in_proc(const char *path) {
    char *folder = folder_of(path);
    struct statfs about;
    bool found = folder && statfs(folder, &about) == 0 && about.f_type == PROC_SUPER_MAGIC;
    free(folder);
    return found;
}

/* The absolute path of the file behind any links, which need not exist yet. NULL if its folder does not
 * exist. A link in /proc stands for an open descriptor, as /dev/stdout and /dev/fd/N do, and is not followed.
 */
static char *follow_links(const char *path) {
    char *folder = folder_of(path);
    if (!folder)
        return NULL;

    char *found = format("%s/%s", folder, last_part(path));
    char link[PATH_MAX] = "";
    if (!is_in_proc(found) && readlink(found, link, sizeof link - 1) > 0) {
        char *next = format("%s/%s", link[0] == '/' ? "" : folder, link);
        free(found);
        found = follow_links(next);
        free(next);
    }

    free(folder);
    return found;
}

/* Whether writing to `path` would replace a file that is not empty. */
static bool would_replace(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return false;

    char *target = follow_links(path);
    bool is_descriptor = target && is_in_proc(target);
    free(target);
    return !is_descriptor;
}

static bool is_named_as(const file_kind *kind, const char *path) {
    const char *extension = strrchr(path, '.');
    return kind->extension && extension && strcmp(extension, kind->extension) == 0;
}

int whole_file_check(const char *path, const file_kind *kind) {
    enum { MAX_BYTES_READ = 1 << 18 };
    if (is_named_as(kind, path) || !would_replace(path))
        return SUCCESS;

    FILE *file = fopen(path, "re");
    if (!file)
        return failure("cannot tell what %s holds: %s", path, strerror(errno));

    char *content = allocate(MAX_BYTES_READ + 1);
    bool is_of_kind = fread(content, 1, MAX_BYTES_READ, file) > 0 && kind->recognises(content);
    release(content);
    fclose(file);
    return is_of_kind ? SUCCESS
                      : failure("%s would be replaced, and is not %s; remove it, or choose another name",
                                path, kind->name);
}

/* Writes at the descriptor's current position, as the shell set it up. Descriptors that close on exec belong
 * to this command, so the user may not name them. */
static FILE *open_descriptor(int descriptor) {
    if (fcntl(descriptor, F_GETFD) != 0 || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return NULL;
    }
    return fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "w");
}

/* Another process's descriptor cannot be shared, so its file is opened for appending, which keeps what it has
 * written. */
static FILE *open_in_proc(const char *path) {
    char *own_folder = realpath("/proc/self", NULL);
    size_t length = own_folder ? strlen(own_folder) : 0;
    bool is_ours = own_folder && strncmp(path, own_folder, length) == 0 && path[length] == '/';
    free(own_folder);

    if (is_ours && strstr(path, "/fd/"))
        return open_descriptor((int)strtol(last_part(path), NULL, 10));
    return fopen(path, "ae");
}

static mode_t new_file_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_beside(whole_file *file, mode_t mode) {
    int folder_length = (int)(last_part(file->target) - file->target);
    file->temporary = format("%.*s.tenon-XXXXXX", folder_length, file->target);
    temporary_watch(file->temporary);

    int descriptor = mkostemp(file->temporary, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w");
}

/* NULL, with errno set, on failure. stat refuses a circle of links before follow_links could loop on it. */
static FILE *open_stream(whole_file *file) {
    struct stat existing;
    bool exists = stat(file->name, &existing) == 0;
    if (!exists && (errno != ENOENT || !*last_part(file->name)))
        return NULL;
    file->target = follow_links(file->name);
    if (!file->target)
        return NULL;

    if (exists && is_in_proc(file->target))
        return open_in_proc(file->target);
    if (!exists)
        return open_beside(file, new_file_mode());
    if (!S_ISREG(existing.st_mode))
        return fopen(file->name, "we");
    return access(file->name, W_OK) == 0 ? open_beside(file, existing.st_mode & 0777) : NULL;
}

static void forget_file(whole_file *file) {
    if (file->temporary)
        temporary_forget(file->temporary);
    free(file->target);
    free(file->temporary);
    *file = (whole_file){0};
}

int whole_file_open(whole_file *file, const char *path, const file_kind *kind) {
    *file = (whole_file){.name = path};
    if (strcmp(path, "-") == 0)
        return bad_usage("'-' is no file name here; for standard output, write /dev/stdout");
    if (kind)
        CHECK(whole_file_check(path, kind));

    fflush(NULL); /* An earlier output may be going to the same descriptor. */
    file->stream = open_stream(file);
    if (file->stream)
        return SUCCESS;

    int status = cannot_write(path);
    forget_file(file);
    return status;
}

int whole_files_finish(whole_file *files, size_t count, int status) {
    /* Every file is written and closed before any is renamed. */
    for (whole_file *file = files; file < files + count; file++) {
        if (!file->stream)
            continue;
        for (const whole_file *earlier = files; earlier < file && status == SUCCESS; earlier++)
            if (earlier->temporary && file->temporary && strcmp(earlier->target, file->target) == 0)
                status =
                    bad_usage("%s and %s are one file; each output needs its own", earlier->name, file->name);

        bool written = !ferror(file->stream) && fflush(file->stream) == 0 &&
                       (!file->temporary || fsync(fileno(file->stream)) == 0);
        if (!written && status == SUCCESS)
            status = cannot_write(file->name);
        if (fclose(file->stream) != 0 && status == SUCCESS)
            status = cannot_write(file->name);
    }

    for (whole_file *file = files; file < files + count; file++) {
        if (file->temporary && status == SUCCESS && rename(file->temporary, file->target) != 0)
            status = cannot_write(file->name);
        if (file->temporary && status != SUCCESS)
            unlink(file->temporary);
        forget_file(file);
    }
    return status;
}
