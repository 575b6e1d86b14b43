#include "records.h"

#include <inttypes.h>
#include <string.h>

static node_record *add_record(records *all, const node *described) {
    node_record *record = NEW(&all->memory, node_record, 1);
    record->name = region_format(&all->memory, "%s", described->name);
    record->type = region_format(&all->memory, "%s", described->type);
    record->subject = region_format(&all->memory, "%s node '%s'", record->type, record->name);
    if (all->last)
        all->last->next = record;
    else
        all->first = record;
    return all->last = record;
}

static node_record *find_left(const records *all, const node *wanted) {
    node_record *record = all->first;
    while (record && !(record->why_left && strcmp(record->name, wanted->name) == 0 &&
                       strcmp(record->type, wanted->type) == 0))
        record = record->next;
    return record;
}

node_record *record_claimed(records *all, const node *claimed, int32_t partition) {
    node_record *record = all->has_left_any ? find_left(all, claimed) : NULL;
    if (!record)
        record = add_record(all, claimed);
    record->why_left = NULL;
    record->partition = partition;
    return record;
}

void record_left(records *all, const node *left, const char *reason) {
    if (find_left(all, left))
        return;
    const char *why = region_format(&all->memory, "%s", reason);
    add_record(all, left)->why_left = why;
    all->has_left_any = true;
}

tally *tally_for(records *all, node_record *record, const char *op, const char *backend) {
    tally **link = &record->tallies;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->op, op) == 0 && strcmp((*link)->backend, backend) == 0)
            return *link;
    *link = NEW(&all->memory, tally, 1);
    (*link)->op = op;
    (*link)->backend = backend;
    return *link;
}

void tally_add(tally *counted, int64_t nanoseconds) {
    atomic_fetch_add_explicit(&counted->runs, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&counted->nanoseconds, nanoseconds, memory_order_relaxed);
}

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

void records_write(const records *all, FILE *file) {
    fputs(REPORT_HEADING, file);
    for (const node_record *record = all->first; record; record = record->next)
        write_record(record, file);
}
