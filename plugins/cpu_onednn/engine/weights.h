/* Copying weights into the layout that a primitive has chosen for them. */
#ifndef CPU_ONEDNN_WEIGHTS_H
#define CPU_ONEDNN_WEIGHTS_H

#include "primitive.h"

/* dnnl_unimplemented if oneDNN has no such copy, as for some layouts of 8-bit weights. */
dnnl_status_t check_reorder(const primitive *user, const layout *plain);

/* `target` has compat_weights_bytes. */
dnnl_status_t reorder_weights(const primitive *user, const layout *plain, const void *source, void *target);

#endif
