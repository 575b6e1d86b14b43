#include "report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "graph/ir/record_rows.h"

static void write_nodes(const records *table, FILE *file) {
    write_node_rows(table, "onnxruntime", file);
}

typedef struct report_request {
    const records *source;
    const char *path;
    void (*write)(const records *table, FILE *file);
} report_request;

/* Fails if the path has a file that is not a report, so that a mistyped name destroys nothing. */
static void refuse_other_file(const char *path) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return;

    char first_line[sizeof NODES_HEADING] = "";
    FILE *file = fopen(path, "re");
    bool is_report = file && fgets(first_line, sizeof first_line, file) &&
                     (strcmp(first_line, NODES_HEADING) == 0 || strcmp(first_line, KERNELS_HEADING) == 0);
    if (file)
        fclose(file);
    if (!is_report)
        invalid("%s would be replaced, and is not a report of Tenon's; remove it, or choose another name",
                path);
}

static void write_file(void *argument) {
    const report_request *job = argument;
    refuse_other_file(job->path);
    FILE *file = fopen(job->path, "we");
    if (file)
        job->write(job->source, file);
    if (!file || ferror(file) | fclose(file))
        fail(TN_FAILED, "cannot write the report to %s: %s", job->path, strerror(errno));
}

tn_status write_report(session *source, const char *path) {
    return with_session_locked(source, write_file, &(report_request){&source->records, path, write_nodes});
}

tn_status write_missing_kernels(session *source, const char *path) {
    return with_session_locked(source, write_file,
                               &(report_request){&source->records, path, write_kernel_rows});
}
