/* Memory descriptors, for the files that hide the difference between oneDNN 2.x and 3.x. */
#ifndef CPU_ONEDNN_DESCRIPTORS_H
#define CPU_ONEDNN_DESCRIPTORS_H

#include "compat.h"

/* `_md` is oneDNN's suffix for a memory descriptor. 3.x passes a descriptor by value, and 2.x by address. */
#if ONEDNN_3
#define MD_ARGUMENT(md) (md)
#define md_destroy(md) dnnl_memory_desc_destroy(md)
#else
#define MD_ARGUMENT(md) (&(md))
#define md_destroy(md) (void)(md)
#endif

dnnl_status_t md_create(dnnl_memory_desc_t *md, const memory_desc *tensor);

#endif
