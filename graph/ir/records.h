/* What became of each node of a session, for its report. The caller serialises all but tally_add. */
#ifndef GRAPH_IR_RECORDS_H
#define GRAPH_IR_RECORDS_H

#include <stdatomic.h>

#include "graph/base/memory.h"

/* The calls of one operator on one backend that a node has led to. */
typedef struct tally {
    struct tally *next;
    const char *op, *backend;
    _Atomic int64_t runs, nanoseconds;
} tally;

typedef struct node_record {
    struct node_record *next;
    const char *name, *type;
    const char *subject;  /* For messages. */
    int32_t partition;    /* From 1, or 0 if it is left to the front end. */
    const char *why_left; /* NULL unless it is. */
    tn_dtype dtype;       /* Of its first output, as the model declares it. */
    const struct node_record *fused_into;
    tally *tallies;
} node_record;

typedef struct records {
    arena memory;
    node_record *first, *last;
    int32_t partitions;
    bool has_left_any;
} records;

/* A node may be offered several times. It is recorded once, and a later claim wins. */
node_record *record_claimed(records *all, const char *name, const char *type, int32_t partition);
void record_left(records *all, const char *name, const char *type, const char *reason);

/* The two names must outlive the records. */
tally *tally_for(records *all, node_record *record, const char *op, const char *backend);
void tally_add(tally *counted, int64_t nanoseconds);

#endif
