/* What a model has noted of its transfers in a call list. The graph library writes these notes as comments.
 */
#ifndef CLI_TRANSFER_NOTES_H
#define CLI_TRANSFER_NOTES_H

#include "conformance/io/text_file.h"

/* All the transfers between the host and a device. */
uint64_t noted_transfers(const text_file *calls);

/* Those that a backend would save if it had a kernel, or took all of its calls. */
uint64_t noted_saving(const text_file *calls, const char *backend, const char *op, tn_dtype dtype);

#endif
