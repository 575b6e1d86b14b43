/* A partition as ONNX Runtime holds and runs it. */
#ifndef PROVIDER_COMPILED_H
#define PROVIDER_COMPILED_H

#include "api.h"
#include "graph/run/session.h"

/* Fills `infos`, whose memory is the session's. */
tn_status compile_partitions(session *owner, const OrtGraph **graphs, const OrtNode **fused_nodes,
                             size_t count, OrtNodeComputeInfo **infos);

void release_partition(OrtNodeComputeInfo *info);

#endif
