#include "record_rows.h"

#include <inttypes.h>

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
static void write_record(const source_record *record, const char *front_end, FILE *file) {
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
        fprintf(file, "%s\t\t0\t0\t%s\n", front_end, record->unsupported_reason);
    else if (record->fused_into)
        fprintf(file, "\t\t0\t0\tfused into %s\n", final_fusion_target(record)->name);
    else
        fputs("\t\t0\t0\t\n", file);
}

void write_node_rows(const records *table, const char *front_end, FILE *file) {
    fputs(NODES_HEADING, file);
    for (const source_record *record = table->first; record; record = record->next)
        write_record(record, front_end, file);
}

void write_kernel_rows(const records *table, FILE *file) {
    fputs(KERNELS_HEADING, file);
    for (const missing_kernel_stats *each = table->missing_kernels; each; each = each->next)
        if (each->transfers > 0)
            fprintf(file, "%s\t%s\t%s\t%" PRId64 "\n", each->backend, each->op, tn_dtype_name(each->dtype),
                    atomic_load(&each->transfers));
}
