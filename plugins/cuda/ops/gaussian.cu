// T is a real type here: a complex output is seen as one more axis of two parts.
#include <tenon/kernel/gaussian.h>

#include "../engine/elements.cuh"

namespace {

template <class T>
struct drawing {
    static constexpr int SLOTS = 16 / sizeof(wide<T>);
    tn_gaussian_stream stream;
    tn_loop loop;
    void *output;
    int64_t count;
    bool in_packets; // The output is contiguous, and each block of the stream lands on an aligned packet.

    DEVICE packet<T, SLOTS> draw(uint64_t step, uint64_t lane) const {
        wide<T> values[SLOTS];
        if constexpr (SLOTS == 4)
            tn_gaussian_block_f32(&stream, step, lane, values);
        else
            tn_gaussian_block_f64(&stream, step, lane, values);
        packet<T, SLOTS> narrowed;
        for (int slot = 0; slot < SLOTS; slot++)
            narrowed.items[slot] = narrow<T>(values[slot]);
        return narrowed;
    }

    DEVICE void store(int64_t position, T value) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, position, offsets);
        at<T>(output, offsets[0]) = value;
    }

    // With one lane a thread makes a whole block. With more, a block's values lie far apart, so it keeps one.
    DEVICE void operator()(int64_t index) const {
        if (stream.lanes > 1) {
            uint64_t place = stream.first + static_cast<uint64_t>(index), row = place / stream.lanes;
            store(index, draw(row / SLOTS, place % stream.lanes).items[row % SLOTS]);
            return;
        }
        packet<T, SLOTS> values = draw(stream.first / SLOTS + static_cast<uint64_t>(index), 0);
        int64_t position = index * SLOTS - static_cast<int64_t>(stream.first % SLOTS);
        if (in_packets && position + SLOTS <= count) {
            static_cast<packet<T, SLOTS> *>(output)[index] = values;
            return;
        }
        for (int slot = 0; slot < SLOTS; slot++)
            if (position + slot >= 0 && position + slot < count)
                store(position + slot, values.items[slot]);
    }
};

tn_status gaussian(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    return with_type<TN_FLOATS>(tn_dtype_real(y->dtype), [&](auto part) {
        using T = decltype(part);
        constexpr int SLOTS = drawing<T>::SLOTS;
        drawing<T> kernel = {tn_gaussian_stream_of(call->params, y->dtype), {}, y->data, 0, false};
        tn_loop_add(&kernel.loop, tn_dtype_is_complex(y->dtype) ? 2 : 1, sizeof(T), 0, 0, 0);
        tn_loop_add_all(&kernel.loop, y, nullptr, nullptr, nullptr);
        tn_loop_merge(&kernel.loop);
        kernel.count = tn_loop_count(&kernel.loop, 0);
        int64_t skipped = static_cast<int64_t>(kernel.stream.first % SLOTS);
        kernel.in_packets = kernel.loop.rank == 1 && kernel.loop.axes[0].stride[0] == sizeof(T) &&
                            skipped == 0 &&
                            reinterpret_cast<uintptr_t>(y->data) % sizeof(packet<T, SLOTS>) == 0;
        return launch_each(
            call, kernel.stream.lanes > 1 ? kernel.count : divide_up(kernel.count + skipped, SLOTS), kernel);
    });
}

} // namespace

CUDA_KERNEL(gaussian, nullptr, gaussian, TN_FLOATS, TN_COMPLEXES);
