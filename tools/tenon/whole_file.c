#include "whole_file.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int cannot_write(const char *path) {
    return failure("cannot write %s: %s", path, strerror(errno));
}

static FILE *open_beside(whole_file *file, mode_t mode) {
    char *copy = format("%s", file->target);
    file->temporary = format("%s/.tenon-XXXXXX", dirname(copy));
    free(copy);
    int descriptor = mkstemp(file->temporary);
    if (descriptor < 0)
        return NULL;
    fchmod(descriptor, mode);
    return fdopen(descriptor, "w");
}

/* For a file that does not exist yet. NULL if its folder does not either. */
static char *full_path(const char *path) {
    char *copy = format("%s", path), *folder = realpath(dirname(copy), NULL);
    char *whole = folder ? format("%s/%s", folder, strrchr(path, '/') ? strrchr(path, '/') + 1 : path) : NULL;
    free(copy);
    free(folder);
    return whole;
}

int whole_file_open(whole_file *file, const char *path) {
    *file = (whole_file){.name = path};
    if (strcmp(path, "-") == 0)
        return bad_usage("'-' is no file name here; for standard output, write /dev/stdout");
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if ((exists ? access(path, W_OK) != 0 : errno != ENOENT) || !*path)
        return cannot_write(path);
    if (exists && !S_ISREG(existing.st_mode)) {
        file->stream = fopen(path, "w");
        return file->stream ? SUCCESS : cannot_write(path);
    }
    mode_t mask = umask(0);
    umask(mask);
    /* Through a link, it is the file behind it that changes. */
    file->target = exists ? realpath(path, NULL) : full_path(path);
    file->stream = file->target ? open_beside(file, exists ? existing.st_mode & 0777 : 0666 & ~mask) : NULL;
    if (file->stream)
        return SUCCESS;
    int status = cannot_write(path);
    free(file->target);
    free(file->temporary);
    *file = (whole_file){0};
    return status;
}

int whole_files_finish(whole_file *files, size_t count, int status) {
    for (whole_file *file = files; file < files + count; file++) {
        if (!file->stream)
            continue;
        for (const whole_file *earlier = files; earlier < file && status == SUCCESS; earlier++)
            if (earlier->target && file->target && strcmp(earlier->target, file->target) == 0)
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
        free(file->target);
        free(file->temporary);
        *file = (whole_file){0};
    }
    return status;
}
