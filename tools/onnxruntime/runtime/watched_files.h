/* The nodes that we leave read their external weights through ONNX Runtime's mapping of the file. If that
 * file is rewritten they get other weights, or SIGBUS. We cannot give them a copy, so such a run is refused.
 */
#ifndef PROVIDER_WATCHED_FILES_H
#define PROVIDER_WATCHED_FILES_H

#include "../model/graph.h"
#include "external_data.h"

/* All zeros is an empty list. It is filled while the session is made, and only read after that. */
typedef struct watched_files {
    region memory;
    struct watched_file *first;
} watched_files;

/* `left` must have been read from `original`. */
void watch_weights_of(watched_files *files, const OrtGraph *original, const node *left);

/* Fails if a file has changed in which ONNX Runtime still has such a weight mapped. */
tn_status check_watched_files(watched_files *files);

void stop_watching(watched_files *files);

#endif
