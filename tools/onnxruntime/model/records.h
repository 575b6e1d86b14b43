/* What became of each node of a session, for its report. The caller serialises all but tally_add. */
#ifndef PROVIDER_RECORDS_H
#define PROVIDER_RECORDS_H

#include <stdatomic.h>
#include <stdio.h>

#include "../base/region.h"
#include "graph.h"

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
    int32_t partition;    /* From 1, or 0 if it is left to ONNX Runtime. */
    const char *why_left; /* NULL unless it is. */
    const struct node_record *fused_into;
    tally *tallies;
} node_record;

typedef struct records {
    region memory;
    node_record *first, *last;
    int32_t partitions;
    bool has_left_any;
} records;

/* ONNX Runtime may offer a node several times. It is recorded once, and a later claim wins. */
node_record *record_claimed(records *all, const node *claimed, int32_t partition);
void record_left(records *all, const node *left, const char *reason);

/* The two names must outlive the records. */
tally *tally_for(records *all, node_record *record, const char *op, const char *backend);
void tally_add(tally *counted, int64_t nanoseconds);

#define REPORT_HEADING "node\ttype\tpartition\tbackend\toperator\truns\tnanoseconds\tnote\n"

/* Tab-separated lines under that heading. docs/onnxruntime.md has the columns. */
void records_write(const records *all, FILE *file);

#endif
