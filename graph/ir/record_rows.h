/* A session's records as rows with tabs between their fields, after a heading. */
#ifndef GRAPH_IR_RECORD_ROWS_H
#define GRAPH_IR_RECORD_ROWS_H

#include <stdio.h>

#include "records.h"

#define NODES_HEADING "node\ttype\tpartition\tbackend\toperator\truns\tnanoseconds\tnote\n"
#define KERNELS_HEADING "backend\toperator\tdtype\ttransfers\n"

/* A node that is left has `front_end` as its backend. */
void write_node_rows(const records *table, const char *front_end, FILE *file);

void write_kernel_rows(const records *table, FILE *file);

#endif
