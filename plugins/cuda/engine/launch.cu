#include "launch.cuh"

// The limit belongs to the function and not to the launch, so all threads set it to one value: the device's
// maximum.
static tn_status allow_all_shared_memory(const tn_call *call, const void *entry) {
    int bytes = 0;
    TRY(max_shared_bytes(call, &bytes));
    return CUDA(call->host, cudaFuncSetAttribute, entry, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

tn_status launch_entry(const tn_call *call, grid size, const void *entry, const void *kernel) {
    if (size.shared_bytes > DEFAULT_SHARED_BYTES)
        TRY(allow_all_shared_memory(call, entry));

    // A grid has at most INT32_MAX blocks.
    for (int64_t first = 0; first < size.blocks; first += INT32_MAX) {
        void *arguments[] = {const_cast<void *>(kernel), &first};
        dim3 blocks(static_cast<unsigned>(imin(size.blocks - first, INT32_MAX)));
        TRY(CUDA(call->host, cudaLaunchKernel, entry, blocks, dim3(size.threads), arguments,
                 size.shared_bytes, stream_of(call)));
    }
    return TN_OK;
}
