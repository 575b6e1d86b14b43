// gaussian. A block of the stream is one Philox counter, which the Box-Muller transform turns into SLOTS
// normal values. <tenon/kernel/gaussian.h> has that arithmetic, so the bits are those of the CPU backends.
//
// T is a real type here: a complex output is seen as one more axis of two parts.
#include <tenon/kernel/gaussian.h>

#include "../engine/elements.cuh"

namespace {

template <class T>
struct gaussian_kernel {
    static constexpr int SLOTS = PACKET_BYTES / sizeof(wide<T>);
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

    DEVICE void write_value(int64_t position) const {
        uint64_t stream_index = stream.first + static_cast<uint64_t>(position);
        uint64_t row = stream_index / stream.lanes;
        uint64_t lane = stream_index % stream.lanes;
        store(position, draw(row / SLOTS, lane).items[row % SLOTS]);
    }

    // The first and the last block may reach outside the output.
    DEVICE void write_block(int64_t index) const {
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

    // With one lane a thread makes a whole block. With more, a block's values lie far apart, so a thread
    // keeps one value of its block.
    DEVICE void operator()(int64_t index) const {
        if (stream.lanes > 1)
            write_value(index);
        else
            write_block(index);
    }
};

template <class T>
tn_status launch_gaussian(const tn_call *call) {
    constexpr int SLOTS = gaussian_kernel<T>::SLOTS;
    const tn_tensor *y = call->outputs[0];
    tn_gaussian_stream stream = tn_gaussian_stream_of(call->params, y->dtype);

    tn_loop loop = {};
    if (tn_dtype_is_complex(y->dtype))
        tn_loop_add(&loop, 2, sizeof(T), 0, 0, 0);
    tn_loop_add_all(&loop, y, nullptr, nullptr, nullptr);
    tn_loop_merge(&loop);

    int64_t count = tn_loop_count(&loop, 0);
    int64_t skipped = static_cast<int64_t>(stream.first % SLOTS);
    bool contiguous = loop.rank == 1 && loop.axes[0].stride[0] == sizeof(T);
    bool aligned = skipped == 0 && reinterpret_cast<uintptr_t>(y->data) % sizeof(packet<T, SLOTS>) == 0;
    gaussian_kernel<T> kernel = {.stream = stream,
                                 .loop = loop,
                                 .output = y->data,
                                 .count = count,
                                 .in_packets = contiguous && aligned};

    int64_t threads = stream.lanes > 1 ? count : divide_up(count + skipped, SLOTS);
    return launch_each(call, threads, kernel);
}

tn_status gaussian(const tn_call *call) {
    tn_dtype part_dtype = tn_dtype_real(call->outputs[0]->dtype);
    return dispatch_dtype<TN_FLOATS>(part_dtype,
                                     [&](auto part) { return launch_gaussian<decltype(part)>(call); });
}

} // namespace

CUDA_KERNEL(gaussian, nullptr, gaussian, TN_FLOATS, TN_COMPLEXES);
