// frame and frame_grad. Where the input is contiguous along one axis and the output along another, a tile
// is transposed in shared memory so that both sides are coalesced. Each sample of frame_grad is summed by one
// thread, in order.
#include <tenon/kernel/frame.h>

#include "../engine/map.cuh"

namespace {

// Neighbouring threads read along the rows of `Source`, and write along its columns.
template <class T, class Source>
struct transpose_kernel {
    static constexpr int SIDE = sizeof(T) <= 4 ? 64 : 32;
    static constexpr int PITCH = SIDE + 1; // Odd, to avoid bank conflicts.
    Source source;
    tn_loop rest;
    int64_t rows, columns;

    DEVICE void operator()(const block &this_block) const {
        int64_t row_tiles = divide_up(rows, SIDE);
        int64_t column_tiles = divide_up(columns, SIDE);
        int64_t top = this_block.index % row_tiles * SIDE;
        int64_t left = this_block.index / row_tiles % column_tiles * SIDE;
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&rest, 0, this_block.index / row_tiles / column_tiles, offsets);
        T *tile = reinterpret_cast<T *>(this_block.shared);
        this_block.each([&](int thread) {
            int row = thread % SIDE;
            for (int column = thread / SIDE; column < SIDE; column += THREADS / SIDE)
                if (top + row < rows && left + column < columns)
                    tile[column * PITCH + row] = source.value(offsets[1], top + row, left + column);
        });
        this_block.each([&](int thread) {
            int column = thread % SIDE;
            for (int row = thread / SIDE; row < SIDE; row += THREADS / SIDE)
                if (top + row < rows && left + column < columns)
                    source.store(offsets[0], top + row, left + column, tile[column * PITCH + row]);
        });
    }
};

template <class T, class Source>
tn_status transpose(const tn_call *call, const Source &source, const tn_loop &rest, int64_t rows,
                    int64_t columns) {
    using kernel = transpose_kernel<T, Source>;
    int64_t tiles =
        divide_up(rows, kernel::SIDE) * divide_up(columns, kernel::SIDE) * tn_loop_count(&rest, 0);
    grid size = {
        .blocks = tiles, .threads = THREADS, .shared_bytes = sizeof(T) * kernel::SIDE * kernel::PITCH};
    return launch(call, size, kernel{.source = source, .rest = rest, .rows = rows, .columns = columns});
}

// tn_framing without its loop, which a kernel holds separately, and with the data.
struct frame_geometry {
    int64_t samples, frames, length, hop, sample_stride, frame_stride, entry_stride;
    void *output, *input;
};

frame_geometry geometry_of(const tn_call *call, tn_loop *rest) {
    tn_framing axes = {};
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, &axes);
    *rest = axes.rest;
    return {
        .samples = axes.samples,
        .frames = axes.frames,
        .length = axes.length,
        .hop = axes.hop,
        .sample_stride = axes.sample_stride,
        .frame_stride = axes.frame_stride,
        .entry_stride = axes.entry_stride,
        .output = call->outputs[0]->data,
        .input = call->inputs[0]->data,
    };
}

// Transposing pays when frames are the contiguous axis and a tile is not mostly empty.
bool worth_transposing(const frame_geometry &geometry, int64_t size, int64_t other_side) {
    return geometry.frame_stride == size && geometry.frames >= 16 && other_side >= 16;
}

template <class T>
struct frame_copy {
    frame_geometry geometry;

    DEVICE T value(int64_t offset, int64_t entry, int64_t frame) const {
        return at<T>(geometry.input, offset + (frame * geometry.hop + entry) * geometry.sample_stride);
    }

    DEVICE void store(int64_t offset, int64_t entry, int64_t frame, T element) const {
        at<T>(geometry.output, offset + entry * geometry.entry_stride + frame * geometry.frame_stride) =
            element;
    }
};

tn_status frame(const tn_call *call) {
    tn_loop loop;
    frame_geometry geometry = geometry_of(call, &loop);
    return with_size(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if (worth_transposing(geometry, sizeof(T), geometry.length))
            return transpose<T>(call, frame_copy<T>{geometry}, loop, geometry.length, geometry.frames);
        tn_loop_add(&loop, geometry.length, geometry.entry_stride, geometry.sample_stride, 0, 0);
        tn_loop_add(&loop, geometry.frames, geometry.frame_stride, geometry.hop * geometry.sample_stride, 0,
                    0);
        return map_loop<T, T>(call, loop, {.data = {geometry.output, geometry.input}}, plainly<unchanged>{});
    });
}

// Sample q * hop + r is the sum over falling j of entry r + j * hop of frame q - j.
template <class T>
struct overlap_add {
    frame_geometry geometry;
    int64_t overlaps; // The number of j that r = 0 has.

    DEVICE T value(int64_t offset, int64_t q, int64_t r) const {
        wide<T> sum = {};
        for (int64_t j = lesser(overlaps - 1, q); j >= 0 && q - j < geometry.frames; j--) {
            int64_t frame = q - j;
            int64_t entry = r + j * geometry.hop;
            if (entry < geometry.length)
                sum = sum + widen(at<T>(geometry.input, offset + frame * geometry.frame_stride +
                                                            entry * geometry.entry_stride));
        }
        return narrow<T>(sum);
    }

    DEVICE void store(int64_t offset, int64_t q, int64_t r, T element) const {
        int64_t sample = q * geometry.hop + r;
        if (sample < geometry.samples)
            at<T>(geometry.output, offset + sample * geometry.sample_stride) = element;
    }
};

// Operand 2 of the loop counts the samples.
template <class T>
struct overlap_add_kernel {
    overlap_add<T> sums;
    tn_loop loop;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        int64_t sample = offsets[2];
        int64_t hop = sums.geometry.hop;
        at<T>(sums.geometry.output, offsets[0]) = sums.value(offsets[1], sample / hop, sample % hop);
    }
};

tn_status frame_grad(const tn_call *call) {
    tn_loop loop;
    frame_geometry geometry = geometry_of(call, &loop);
    return with_type<TN_FLOATS, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        overlap_add<T> sums = {.geometry = geometry, .overlaps = divide_up(geometry.length, geometry.hop)};
        if (worth_transposing(geometry, sizeof(T), geometry.hop))
            return transpose<T>(call, sums, loop, divide_up(geometry.samples, geometry.hop), geometry.hop);
        tn_loop_add(&loop, geometry.samples, geometry.sample_stride, 0, 1, 0);
        tn_loop_sort(&loop, 0);
        return launch_each(call, tn_loop_count(&loop, 0), overlap_add_kernel<T>{.sums = sums, .loop = loop});
    });
}

} // namespace

CUDA_KERNEL(frame, nullptr, frame, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(frame_grad, nullptr, frame_grad, TN_FLOATS, TN_COMPLEXES);
