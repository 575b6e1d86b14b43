/* We copy the constant weights of our own nodes. All other external data is read through ONNX Runtime's
 * mapping of its file: that of the nodes that we leave, of inputs with a default, and of outputs. If the file
 * is rewritten, a run would get other weights, or SIGBUS, so it is refused. */
#ifndef PROVIDER_WATCHED_FILES_H
#define PROVIDER_WATCHED_FILES_H

#include "../ops/claim.h"
#include "external_data.h"

/* All zeros is an empty list. It is filled while the session is made, and only read after that. */
typedef struct watched_files {
    arena memory;
    struct watched_file *first;
} watched_files;

/* `offered` must have been read from `original`. */
void watch_uncopied_weights(watched_files *files, const OrtGraph *original, const graph *offered,
                            const claim *claims);

/* Fails if a file has changed in which ONNX Runtime still has such a weight mapped. */
tn_status check_watched_files(watched_files *files);

void stop_watching(watched_files *files);

#endif
