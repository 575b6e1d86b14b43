#include "report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char nodes_heading[] = "node\ttype\tpartition\tbackend\toperator\truns\tnanoseconds\tnote\n";
static const char kernels_heading[] = "backend\toperator\tdtype\ttransfers\n";

static void start_line(const source_record *record, FILE *file) {
    fprintf(file, "%s\t%s\t%d\t", record->name, record->type, record->partition);
}

/* A node may be fused into a node that was itself fused later. */
static const source_record *final_fusion_target(const source_record *fused) {
    while (fused->fused_into && !fused->stats)
        fused = fused->fused_into;
    return fused;
}

/* A line for each kind of call that the node led to, or else one line with a note. */
static void write_record(const source_record *record, FILE *file) {
    bool has_run = false;
    for (const call_stats *each = record->stats; each; each = each->next) {
        if (atomic_load(&each->runs) == 0)
            continue;
        has_run = true;
        start_line(record, file);
        fprintf(file, "%s\t%s\t%" PRId64 "\t%" PRId64 "\t%s\n", each->backend, each->op,
                atomic_load(&each->runs), atomic_load(&each->nanoseconds),
                each->omits_the_wait ? "timed until enqueued" : "");
    }
    if (has_run)
        return;

    start_line(record, file);
    if (record->unsupported_reason)
        fprintf(file, "onnxruntime\t\t0\t0\t%s\n", record->unsupported_reason);
    else if (record->fused_into)
        fprintf(file, "\t\t0\t0\tfused into %s\n", final_fusion_target(record)->name);
    else
        fputs("\t\t0\t0\t\n", file);
}

static void write_nodes(const records *table, FILE *file) {
    fputs(nodes_heading, file);
    for (const source_record *record = table->first; record; record = record->next)
        write_record(record, file);
}

static void write_kernels(const records *table, FILE *file) {
    fputs(kernels_heading, file);
    for (const missing_kernel_stats *each = table->missing_kernels; each; each = each->next)
        if (each->transfers > 0)
            fprintf(file, "%s\t%s\t%s\t%" PRId64 "\n", each->backend, each->op, tn_dtype_name(each->dtype),
                    atomic_load(&each->transfers));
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

    char first_line[sizeof nodes_heading] = "";
    FILE *file = fopen(path, "re");
    bool is_report = file && fgets(first_line, sizeof first_line, file) &&
                     (strcmp(first_line, nodes_heading) == 0 || strcmp(first_line, kernels_heading) == 0);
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
    return with_session_locked(source, write_file, &(report_request){&source->records, path, write_kernels});
}
