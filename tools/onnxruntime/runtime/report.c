#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define REPORT_HEADING "node\ttype\tpartition\tbackend\toperator\truns\tnanoseconds\tnote\n"

static void start_line(const node_record *record, FILE *file) {
    fprintf(file, "%s\t%s\t%d\t", record->name, record->type, record->partition);
}

static const node_record *final_host(const node_record *fused) {
    while (fused->fused_into && !fused->tallies)
        fused = fused->fused_into;
    return fused;
}

static void write_record(const node_record *record, FILE *file) {
    for (const tally *each = record->tallies; each; each = each->next) {
        start_line(record, file);
        fprintf(file, "%s\t%s\t%" PRId64 "\t%" PRId64 "\t\n", each->backend, each->op,
                atomic_load(&each->runs), atomic_load(&each->nanoseconds));
    }
    if (record->tallies)
        return;
    start_line(record, file);
    if (record->why_left)
        fprintf(file, "onnxruntime\t\t0\t0\t%s\n", record->why_left);
    else if (record->fused_into)
        fprintf(file, "\t\t0\t0\tfused into %s\n", final_host(record)->name);
    else
        fputs("\t\t0\t0\t\n", file);
}

static void records_write(const records *all, FILE *file) {
    fputs(REPORT_HEADING, file);
    for (const node_record *record = all->first; record; record = record->next)
        write_record(record, file);
}

typedef struct report_request {
    const records *reported;
    const char *path;
} report_request;

/* A mistyped name must not spoil some other file. */
static void require_room_for_report(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0)
        return;
    char first_line[sizeof REPORT_HEADING] = "";
    FILE *file = fopen(path, "re");
    bool is_report =
        file && fgets(first_line, sizeof first_line, file) && strcmp(first_line, REPORT_HEADING) == 0;
    if (file)
        fclose(file);
    if (!is_report)
        invalid("%s would be replaced, and is not a report of Tenon's; remove it, or choose another name",
                path);
}

static void write_file(void *argument) {
    const report_request *job = argument;
    require_room_for_report(job->path);
    FILE *file = fopen(job->path, "we");
    if (file)
        records_write(job->reported, file);
    if (!file || ferror(file) | fclose(file))
        fail(TN_FAILED, "cannot write the report to %s: %s", job->path, strerror(errno));
}

tn_status write_report(session *reported, const char *path) {
    return with_session_locked(reported, write_file, &(report_request){&reported->records, path});
}
