#pragma once

#include <tenon/plugin.h>

// Hands out parts of a call's workspace. Prepare takes the same parts without a workspace, to learn the size,
// and gets pointers that are not null and lead nowhere.
class workspace_parts {
  public:
    explicit workspace_parts(const tn_call *call)
        : start_(call->workspace ? aligned(reinterpret_cast<uintptr_t>(call->workspace)) : ALIGNMENT) {
    }

    template <class T>
    T *take(int64_t count) {
        uintptr_t part = start_ + used_;
        used_ += aligned(static_cast<uint64_t>(count) * sizeof(T));
        return reinterpret_cast<T *>(part);
    }

    uint64_t size() const {
        return used_ ? used_ + ALIGNMENT : 0;
    }

  private:
    static constexpr uint64_t ALIGNMENT = 256; // As cuBLAS and cuSOLVER want it.

    static uint64_t aligned(uint64_t bytes) {
        return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }

    uintptr_t start_;
    uint64_t used_ = 0;
};

// The run of a function that also serves as prepare. It launches its kernels only if it gets no `prepared`.
template <tn_status (*function)(const tn_call *, tn_prepared *)>
tn_status as_run(const tn_call *call) {
    return function(call, nullptr);
}
