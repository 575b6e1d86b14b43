#include "records.h"

#include <string.h>

static node_record *add_record(records *all, const char *name, const char *type) {
    node_record *record = NEW(&all->memory, node_record, 1);
    record->name = format_into(&all->memory, "%s", name);
    record->type = format_into(&all->memory, "%s", type);
    record->subject = format_into(&all->memory, "%s node '%s'", record->type, record->name);
    if (all->last)
        all->last->next = record;
    else
        all->first = record;
    return all->last = record;
}

static node_record *find_left(const records *all, const char *name, const char *type) {
    node_record *record = all->first;
    while (record &&
           !(record->why_left && strcmp(record->name, name) == 0 && strcmp(record->type, type) == 0))
        record = record->next;
    return record;
}

node_record *record_claimed(records *all, const char *name, const char *type, int32_t partition) {
    node_record *record = all->has_left_any ? find_left(all, name, type) : NULL;
    if (!record)
        record = add_record(all, name, type);
    record->why_left = NULL;
    record->partition = partition;
    return record;
}

void record_left(records *all, const char *name, const char *type, const char *reason) {
    if (find_left(all, name, type))
        return;
    const char *why = format_into(&all->memory, "%s", reason);
    add_record(all, name, type)->why_left = why;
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
