/* One interface over oneDNN 2.x and 3.x. In 3.x memory descriptors are handles, there are no operation
 * descriptors, and scales and zero points arrive at execution. */
#ifndef CPU_ONEDNN_COMPAT_H
#define CPU_ONEDNN_COMPAT_H

#include <dnnl.h>

#define ONEDNN_3 (DNNL_VERSION_MAJOR >= 3)

/* Takes the next step only if all have succeeded so far. */
#define THEN(status, next) ((status) = (status) == dnnl_success ? (next) : (status))

/* What a descriptor is made from. Strides are in elements. */
typedef struct form {
    dnnl_data_type_t type;
    int rank;
    dnnl_dims_t shape, strides;
} form;

/* What a primitive descriptor is made with. Scratchpads are ours, so that threads can share a primitive. */
typedef struct recipe {
    dnnl_engine_t engine;
    dnnl_primitive_attr_t attributes;
} recipe;

dnnl_status_t compat_clip(recipe with, const form *data, float low, float high, dnnl_primitive_desc_t *made);
dnnl_status_t compat_clip_backward(recipe with, const form *data, float low, float high,
                                   dnnl_primitive_desc_t *made);

/* (x - zero_in) * scale + zero_out. */
typedef struct rescaling {
    float scale;
    int32_t zero_in, zero_out;
} rescaling;

dnnl_status_t compat_reorder(recipe with, const form *from, const form *to, rescaling by,
                             dnnl_primitive_desc_t *made);

/* The operands are y, a and b. */
dnnl_status_t compat_matmul(recipe with, const form operands[3], dnnl_primitive_desc_t *made);

/* Memory that wraps `data`. */
dnnl_status_t compat_memory(dnnl_engine_t engine, const form *of, void *data, dnnl_memory_t *made);

#if ONEDNN_3
#define SCALE_ARGUMENT (DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC)
#else
#define SCALE_ARGUMENT DNNL_ARG_ATTR_OUTPUT_SCALES
#endif

#endif
