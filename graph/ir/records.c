#include "records.h"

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

static source_record *find_unclaimed(const records *table, const char *name, const char *type) {
    for (source_record *record = table->first; record; record = record->next)
        if (record->unsupported_reason && strcmp(record->name, name) == 0 && strcmp(record->type, type) == 0)
            return record;
    return NULL;
}

source_record *record_claimed(records *table, const char *name, const char *type, int32_t partition) {
    source_record *record = table->has_unclaimed ? find_unclaimed(table, name, type) : NULL;
    if (!record)
        record = add_record(table, name, type);
    record->unsupported_reason = NULL;
    record->partition = partition;
    return record;
}

void record_unclaimed(records *table, const char *name, const char *type, const char *reason) {
    if (find_unclaimed(table, name, type))
        return;
    const char *why = format_into(&table->memory, "%s", reason);
    add_record(table, name, type)->unsupported_reason = why;
    table->has_unclaimed = true;
}

call_stats *call_stats_for(records *table, source_record *record, const char *op, const char *backend) {
    call_stats **link = &record->stats;
    for (; *link; link = &(*link)->next)
        if (strcmp((*link)->op, op) == 0 && strcmp((*link)->backend, backend) == 0)
            return *link;

    *link = NEW(&table->memory, call_stats, 1);
    (*link)->op = op;
    (*link)->backend = backend;
    return *link;
}

void call_stats_add(call_stats *stats, int64_t nanoseconds) {
    atomic_fetch_add_explicit(&stats->runs, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&stats->nanoseconds, nanoseconds, memory_order_relaxed);
}
