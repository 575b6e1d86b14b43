/* The files that say what became of each node, and which kernels would save transfers. docs/onnxruntime.md
 * has their columns. */
#ifndef PROVIDER_REPORT_H
#define PROVIDER_REPORT_H

#include "graph/run/session.h"

tn_status write_report(session *source, const char *path);
tn_status write_missing_kernels(session *source, const char *path);

#endif
