// frame and frame_grad. Where the input is contiguous along one axis and the output along another, a tile
// turns in shared memory so that both sides are coalesced. Each sample of frame_grad is summed by one thread,
// in order.
#include <tenon/kernel/frame.h>

#include "../engine/map.cuh"

namespace {

// Neighbouring threads read along the rows of `Source`, and write along its columns.
template <class T, class Source>
struct turning {
    static constexpr int SIDE = sizeof(T) <= 4 ? 64 : 32, PITCH = SIDE + 1;
    Source source;
    tn_loop rest;
    int64_t rows, columns;

    DEVICE void operator()(const block &own) const {
        int64_t row_tiles = divide_up(rows, SIDE), column_tiles = divide_up(columns, SIDE),
                offsets[TN_LOOP_OPERANDS];
        int64_t top = own.index % row_tiles * SIDE, left = own.index / row_tiles % column_tiles * SIDE;
        tn_loop_offsets(&rest, 0, own.index / row_tiles / column_tiles, offsets);
        T *tile = reinterpret_cast<T *>(own.shared);
        own.each([&](int thread) {
            for (int row = thread % SIDE, column = thread / SIDE; column < SIDE; column += THREADS / SIDE)
                if (top + row < rows && left + column < columns)
                    tile[column * PITCH + row] = source.value(offsets[1], top + row, left + column);
        });
        own.each([&](int thread) {
            for (int column = thread % SIDE, row = thread / SIDE; row < SIDE; row += THREADS / SIDE)
                if (top + row < rows && left + column < columns)
                    source.store(offsets[0], top + row, left + column, tile[column * PITCH + row]);
        });
    }
};

template <class T, class Source>
tn_status turn(const tn_call *call, const Source &source, const tn_loop &rest, int64_t rows,
               int64_t columns) {
    using kernel = turning<T, Source>;
    int64_t tiles =
        divide_up(rows, kernel::SIDE) * divide_up(columns, kernel::SIDE) * tn_loop_count(&rest, 0);
    return launch(call, {tiles, THREADS, sizeof(T) * kernel::SIDE * kernel::PITCH},
                  kernel{source, rest, rows, columns});
}

struct geometry {
    int64_t samples, frames, length, hop, sample_stride, frame_stride, entry_stride;
    void *output, *input;
};

geometry geometry_of(const tn_call *call, tn_loop *rest) {
    tn_framing axes = {};
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, &axes);
    *rest = axes.rest;
    return {axes.samples,         axes.frames,       axes.length,       axes.hop,
            axes.sample_stride,   axes.frame_stride, axes.entry_stride, call->outputs[0]->data,
            call->inputs[0]->data};
}

// Turning pays when frames are the contiguous axis and a tile is not mostly empty.
bool worth_turning(const geometry &of, int64_t size, int64_t other_side) {
    return of.frame_stride == size && of.frames >= 16 && other_side >= 16;
}

template <class T>
struct framer {
    geometry of;

    DEVICE T value(int64_t offset, int64_t entry, int64_t frame) const {
        return at<T>(of.input, offset + (frame * of.hop + entry) * of.sample_stride);
    }

    DEVICE void store(int64_t offset, int64_t entry, int64_t frame, T element) const {
        at<T>(of.output, offset + entry * of.entry_stride + frame * of.frame_stride) = element;
    }
};

tn_status frame(const tn_call *call) {
    tn_loop loop;
    geometry of = geometry_of(call, &loop);
    return with_size(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if (worth_turning(of, sizeof(T), of.length))
            return turn<T>(call, framer<T>{of}, loop, of.length, of.frames);
        tn_loop_add(&loop, of.length, of.entry_stride, of.sample_stride, 0, 0);
        tn_loop_add(&loop, of.frames, of.frame_stride, of.hop * of.sample_stride, 0, 0);
        return map_loop<T, T>(call, loop, {{of.output, of.input}}, plainly<unchanged>{});
    });
}

// Sample q * hop + r is the sum over falling j of entry r + j * hop of frame q - j.
template <class T>
struct summer {
    geometry of;
    int64_t overlaps; // The number of j that r = 0 has.

    DEVICE T value(int64_t offset, int64_t q, int64_t r) const {
        wide<T> sum = {};
        for (int64_t j = lesser(overlaps - 1, q); j >= 0 && q - j < of.frames; j--)
            if (r + j * of.hop < of.length)
                sum = sum + widen(at<T>(of.input, offset + (q - j) * of.frame_stride +
                                                      (r + j * of.hop) * of.entry_stride));
        return narrow<T>(sum);
    }

    DEVICE void store(int64_t offset, int64_t q, int64_t r, T element) const {
        if (q * of.hop + r < of.samples)
            at<T>(of.output, offset + (q * of.hop + r) * of.sample_stride) = element;
    }
};

// Operand 2 of the loop counts the samples.
template <class T>
struct sum_directly {
    summer<T> sums;
    tn_loop loop;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        at<T>(sums.of.output, offsets[0]) =
            sums.value(offsets[1], offsets[2] / sums.of.hop, offsets[2] % sums.of.hop);
    }
};

tn_status frame_grad(const tn_call *call) {
    tn_loop loop;
    geometry of = geometry_of(call, &loop);
    return with_type<TN_FLOATS, TN_COMPLEXES>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        summer<T> sums = {of, divide_up(of.length, of.hop)};
        if (worth_turning(of, sizeof(T), of.hop))
            return turn<T>(call, sums, loop, divide_up(of.samples, of.hop), of.hop);
        tn_loop_add(&loop, of.samples, of.sample_stride, 0, 1, 0);
        tn_loop_sort(&loop, 0);
        return launch_each(call, tn_loop_count(&loop, 0), sum_directly<T>{sums, loop});
    });
}

} // namespace

CUDA_KERNEL(frame, nullptr, frame, TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(frame_grad, nullptr, frame_grad, TN_FLOATS, TN_COMPLEXES);
