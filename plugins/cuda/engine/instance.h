// What the plugin keeps for each of Tenon's contexts.
#pragma once

#include <cuda_runtime.h>
#include <memory>
#include <mutex>

#include <tenon/plugin.h>

// A library's handle has a stream and a workspace set on it, so threads must not share one. A call borrows
// one, and holds no lock while it uses it.
class handle_pool {
  public:
    struct handle {
        virtual ~handle() = default;
        std::unique_ptr<handle> next;
    };

    // Null if none is idle.
    std::unique_ptr<handle> take() {
        std::lock_guard<std::mutex> held(lock_);
        std::unique_ptr<handle> taken = std::move(idle_);
        if (taken)
            idle_ = std::move(taken->next);
        return taken;
    }

    void give_back(std::unique_ptr<handle> used) {
        std::lock_guard<std::mutex> held(lock_);
        used->next = std::move(idle_);
        idle_ = std::move(used);
    }

  private:
    std::mutex lock_;
    std::unique_ptr<handle> idle_;
};

struct device_state {
    int capability; // As 90 for 9.0.
    handle_pool blas, solver;

    std::mutex lock;          // Guards the making of `workspaces`.
    cudaMemPool_t workspaces; // Null until the first is needed.
};

struct instance {
    int device_count;
    std::unique_ptr<device_state[]> devices;
    tn_device_extension extension;
};

inline device_state &state_of(void *plugin_instance, int32_t index) {
    return static_cast<instance *>(plugin_instance)->devices[index];
}

// Without memory pools, as on some virtual GPUs, workspaces are borrowed from the core.
tn_device_extension device_extension(bool has_pools);
