// atan2. It is computed in double, since CUDA's atan2f may err by nearly all that the bound allows.
#include "../engine/map.cuh"

namespace {

struct angle {
    template <class T>
    DEVICE T operator()(T a, T b, absent) const {
        return narrow<T>(
            static_cast<wide<T>>(atan2(static_cast<double>(widen(a)), static_cast<double>(widen(b)))));
    }
};

tn_status run_atan2(const tn_call *call) {
    return map_binary<TN_FLOATS>(call, angle{});
}

} // namespace

CUDA_KERNEL(atan2, nullptr, run_atan2, TN_FLOATS);
