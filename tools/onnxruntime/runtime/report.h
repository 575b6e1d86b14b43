/* The file that says what became of each node. docs/onnxruntime.md has its columns. */
#ifndef PROVIDER_REPORT_H
#define PROVIDER_REPORT_H

#include "graph/run/session.h"

tn_status write_report(session *source, const char *path);

#endif
