#include "records.h"

#include <search.h>
#include <string.h>

static source_record *add_record(records *table, const char *name, const char *type) {
    source_record *record = NEW(&table->memory, source_record, 1);
    record->name = format_into(&table->memory, "%s", name);
    record->type = format_into(&table->memory, "%s", type);
    record->subject = format_into(&table->memory, "%s node '%s'", record->type, record->name);

    if (table->last)
        table->last->next = record;
    else
        table->first = record;
    table->last = record;
    return record;
}

static int compare_nodes(const void *first, const void *second) {
    const source_record *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->type, b->type);
}

static source_record *find_unclaimed(const records *table, const char *name, const char *type) {
    source_record *const *found =
        tfind(&(source_record){.name = name, .type = type}, &table->unclaimed, compare_nodes);
    return found ? *found : NULL;
}

source_record *record_claimed(records *table, const char *name, const char *type, int32_t partition) {
    source_record *record = find_unclaimed(table, name, type);
    if (record)
        tdelete(record, &table->unclaimed, compare_nodes);
    else
        record = add_record(table, name, type);
    record->unsupported_reason = NULL;
    record->partition = partition;
    record->position = table->claimed++;
    return record;
}

void record_unclaimed(records *table, const char *name, const char *type, const char *reason) {
    if (find_unclaimed(table, name, type))
        return;
    const char *why = format_into(&table->memory, "%s", reason);
    source_record *record = add_record(table, name, type);
    record->unsupported_reason = why;
    if (!tsearch(record, &table->unclaimed, compare_nodes))
        fail(TN_OUT_OF_MEMORY, "out of memory");
}

void records_free(records *table) {
    while (table->unclaimed)
        tdelete(*(source_record **)table->unclaimed, &table->unclaimed, compare_nodes);
    arena_free(&table->memory);
}

call_stats *call_stats_for(records *table, source_record *record, const char *op, const char *backend) {
    call_stats **link = &record->stats;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->op, op) == 0 && strcmp((*link)->backend, backend) == 0)
            return *link;

    const char *name = format_into(&table->memory, "%s", backend);
    *link = NEW(&table->memory, call_stats, 1);
    (*link)->op = op;
    (*link)->backend = name;
    return *link;
}

void call_stats_add(call_stats *stats, int64_t nanoseconds) {
    atomic_fetch_add_explicit(&stats->runs, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&stats->nanoseconds, nanoseconds, memory_order_relaxed);
}

missing_kernel_stats *missing_kernel_for(records *table, const char *backend, const char *op,
                                         tn_dtype dtype) {
    missing_kernel_stats **link = &table->missing_kernels;
    for (; *link; link = &(*link)->next)
        if ((*link)->backend == backend && (*link)->op == op && (*link)->dtype == dtype)
            return *link;

    *link = NEW(&table->memory, missing_kernel_stats, 1);
    (*link)->backend = backend;
    (*link)->op = op;
    (*link)->dtype = dtype;
    return *link;
}
