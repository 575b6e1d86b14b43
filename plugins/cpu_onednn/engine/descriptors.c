#include "descriptors.h"

static const_dnnl_primitive_desc_t descriptor_of(const_dnnl_primitive_t primitive) {
    const_dnnl_primitive_desc_t descriptor = NULL;
    dnnl_primitive_get_primitive_desc(primitive, &descriptor);
    return descriptor;
}

#define CHOSEN_MD(primitive, role) dnnl_primitive_desc_query_md(descriptor_of(primitive), role, 0)

int64_t compat_chosen_bytes(const_dnnl_primitive_t primitive, dnnl_query_t role) {
    return (int64_t)dnnl_memory_desc_get_size(CHOSEN_MD(primitive, role));
}

#define FNV_OFFSET_BASIS 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3

/* FNV-1a, a number at a time. */
static uint64_t hash_numbers(uint64_t hash, const dnnl_dim_t *numbers, int count) {
    for (int i = 0; i < count; i++)
        hash = (hash ^ (uint64_t)numbers[i]) * FNV_PRIME;
    return hash;
}

uint64_t compat_weights_hash(const_dnnl_primitive_t primitive) {
    int rank, blocks;
    const dnnl_dims_t *strides, *block_lengths, *block_axes;
#if ONEDNN_3
    const_dnnl_memory_desc_t md = CHOSEN_MD(primitive, dnnl_query_weights_md);
    dnnl_memory_desc_query(md, dnnl_query_ndims_s32, &rank);
    dnnl_memory_desc_query(md, dnnl_query_inner_nblks_s32, &blocks);
    dnnl_memory_desc_query(md, dnnl_query_strides, &strides);
    dnnl_memory_desc_query(md, dnnl_query_inner_blks, &block_lengths);
    dnnl_memory_desc_query(md, dnnl_query_inner_idxs, &block_axes);
#else
    const dnnl_memory_desc_t *md = CHOSEN_MD(primitive, dnnl_query_weights_md);
    rank = md->ndims;
    blocks = md->format_desc.blocking.inner_nblks;
    strides = &md->format_desc.blocking.strides;
    block_lengths = &md->format_desc.blocking.inner_blks;
    block_axes = &md->format_desc.blocking.inner_idxs;
#endif

    uint64_t hash = hash_numbers(FNV_OFFSET_BASIS, *strides, rank);
    hash = hash_numbers(hash, *block_lengths, blocks);
    return hash_numbers(hash, *block_axes, blocks);
}

dnnl_status_t md_create(dnnl_memory_desc_t *md, const memory_desc *tensor) {
#if ONEDNN_3
    if (tensor->like)
        return dnnl_memory_desc_clone(md, CHOSEN_MD(tensor->like, tensor->role));
    if (tensor->is_free)
        return dnnl_memory_desc_create_with_tag(md, tensor->rank, tensor->shape, tensor->type,
                                                dnnl_format_tag_any);
    return dnnl_memory_desc_create_with_strides(md, tensor->rank, tensor->shape, tensor->type,
                                                tensor->strides);
#else
    if (tensor->like) {
        *md = *CHOSEN_MD(tensor->like, tensor->role);
        return dnnl_success;
    }
    if (tensor->is_free)
        return dnnl_memory_desc_init_by_tag(md, tensor->rank, tensor->shape, tensor->type,
                                            dnnl_format_tag_any);
    return dnnl_memory_desc_init_by_strides(md, tensor->rank, tensor->shape, tensor->type, tensor->strides);
#endif
}

dnnl_status_t compat_memory(dnnl_engine_t engine, const memory_desc *tensor, void *data,
                            dnnl_memory_t *memory) {
    dnnl_memory_desc_t data_md = {0};
    dnnl_status_t status = md_create(&data_md, tensor);
    THEN(status, dnnl_memory_create(memory, MD_ARGUMENT(data_md), engine, data));
    md_destroy(data_md);
    return status;
}
