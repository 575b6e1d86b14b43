/* Detecting that a file of weights was rewritten. The provider copies the constant weights of the nodes that
 * it claims. ONNX Runtime reads all other external data through a mapping of the file: the weights of nodes
 * that are left, of inputs with a default, and of outputs. After a rewrite, a run would get other weights or
 * SIGBUS, so the run is refused. */
#ifndef PROVIDER_WATCHED_FILES_H
#define PROVIDER_WATCHED_FILES_H

#include "../ops/claim.h"
#include "external_data.h"

/* All zeros is an empty list. Files are added only while the session is made. */
typedef struct watched_files {
    arena memory;
    struct watched_file *first;
} watched_files;

/* `offered` must have been read from `original`. */
void watch_uncopied_weights(watched_files *files, const OrtGraph *original, const onnx_graph *offered,
                            const claim *claims);

/* Fails if a file has changed while ONNX Runtime still maps a watched weight from it. */
tn_status check_watched_files(watched_files *files);

void stop_watching(watched_files *files);

#endif
