// frame and frame_grad. frame is a copy from an overlapping view. frame_grad is the overlap-add, in which one
// thread sums each sample, with j falling:
//
//     dx[q * hop + r] = sum over j of dy[entry r + j * hop, frame q - j]
#include <tenon/kernel/frame.h>

#include "../engine/map.cuh"

namespace {

tn_framing framing_of(const tn_call *call) {
    tn_framing axes = {};
    tn_framing_of(call->inputs[0], call->outputs[0], call->params, &axes);
    return axes;
}

tn_status frame(const tn_call *call) {
    tn_framing axes = framing_of(call);
    map_problem problem = {.loop = axes.rest, .buffers = {{call->outputs[0]->data, call->inputs[0]->data}}};
    tn_loop_add(&problem.loop, axes.length, axes.entry_stride, axes.sample_stride, 0, 0);
    if (axes.frames > 1)
        tn_loop_add(&problem.loop, axes.frames, axes.frame_stride, axes.hop * axes.sample_stride, 0, 0);
    return copy_elements(call, problem, call->inputs[0]->dtype);
}

struct overlap_add {
    int64_t samples, frames, length, hop;
    int64_t overlaps; // The number of j that r = 0 has.
    int64_t sample_stride, frame_stride, entry_stride;
    void *output, *input;

    // Outside dy a term is +0, which changes no sum that started as +0.
    template <class T>
    DEVICE T term(int64_t start, int64_t q, int64_t r, int64_t j) const {
        int64_t frame = q - j;
        int64_t entry = r + j * hop;
        if (frame < 0 || frame >= frames || entry >= length)
            return {};
        return at<T>(input, start + frame * frame_stride + entry * entry_stride);
    }

    // The range of j for which q - j is a frame.
    DEVICE int64_t highest_j(int64_t q) const {
        return imin(overlaps - 1, q);
    }

    DEVICE int64_t lowest_j(int64_t q) const {
        return imax(q - (frames - 1), 0);
    }
};

// For frames that are the contiguous axis. A tile has q down its columns and r along its rows. The loop over
// j is outermost, so that the loads of one j overlap.
template <class T>
struct tiled_overlap_add {
    using shape = tile<T>;
    overlap_add sums;
    tiling<2> tiles;

    DEVICE void fill(const tile_place<2> &place, int thread, T *transposed) const {
        int row = thread % shape::SIDE;
        int first_column = thread / shape::SIDE;
        int64_t q = place.top + row;

        wide<T> totals[shape::PASSES] = {};
        for (int64_t j = sums.highest_j(q); j >= sums.lowest_j(q); j--) {
            T terms[shape::PASSES];
            UNROLLED
            for (int pass = 0; pass < shape::PASSES; pass++)
                terms[pass] =
                    sums.term<T>(place.start[1], q, place.left + first_column + pass * shape::PASS_STRIDE, j);
            UNROLLED
            for (int pass = 0; pass < shape::PASSES; pass++)
                totals[pass] = totals[pass] + widen(terms[pass]);
        }

        UNROLLED
        for (int pass = 0; pass < shape::PASSES; pass++)
            transposed[(first_column + pass * shape::PASS_STRIDE) * shape::PITCH + row] =
                narrow<T>(totals[pass]);
    }

    DEVICE void drain(const tile_place<2> &place, int thread, const T *transposed) const {
        int column = thread % shape::SIDE;
        for (int row = thread / shape::SIDE; row < place.rows && column < place.columns;
             row += shape::PASS_STRIDE) {
            int64_t sample = (place.top + row) * sums.hop + place.left + column;
            if (sample < sums.samples)
                at<T>(sums.output, place.start[0] + sample * sums.sample_stride) =
                    transposed[column * shape::PITCH + row];
        }
    }

    DEVICE void operator()(const block &this_block) const {
        tile_place<2> place = tiles.locate(this_block.index);
        T *transposed = reinterpret_cast<T *>(this_block.shared);
        this_block.each_thread_then_sync([&](int thread) { fill(place, thread, transposed); });
        this_block.each_thread([&](int thread) { drain(place, thread, transposed); });
    }
};

// Operand 2 of the indexer counts the samples.
template <class T>
struct plain_overlap_add {
    overlap_add sums;
    indexer<3> elements;
    fast_divider hop;

    DEVICE void operator()(int64_t position) const {
        offsets<3> place = elements.locate(position);
        int64_t q = place[2];
        int64_t r = hop.divmod(&q);

        wide<T> total = {};
        for (int64_t j = sums.highest_j(q); j >= sums.lowest_j(q); j--)
            total = total + widen(sums.term<T>(place[1], q, r, j));
        at<T>(sums.output, place[0]) = narrow<T>(total);
    }
};

template <class T>
tn_status add_overlaps(const tn_call *call) {
    tn_framing axes = framing_of(call);
    overlap_add sums = {.samples = axes.samples,
                        .frames = axes.frames,
                        .length = axes.length,
                        .hop = axes.hop,
                        .overlaps = divide_up(axes.length, axes.hop),
                        .sample_stride = axes.sample_stride,
                        .frame_stride = axes.frame_stride,
                        .entry_stride = axes.entry_stride,
                        .output = call->outputs[0]->data,
                        .input = call->inputs[0]->data};

    if (axes.frame_stride == sizeof(T) && imin(axes.frames, axes.hop) >= MIN_TILED_LENGTH) {
        tiling<2> tiles(indexer<2>(axes.rest), divide_up(axes.samples, axes.hop), axes.hop, tile<T>::SIDE);
        grid size = {.blocks = tiles.count(), .threads = THREADS, .shared_bytes = tile<T>::BYTES};
        return launch(call, size, tiled_overlap_add<T>{sums, tiles});
    }

    tn_loop_add(&axes.rest, axes.samples, axes.sample_stride, 0, 1, 0);
    tn_loop_sort(&axes.rest, 0);
    plain_overlap_add<T> kernel = {sums, indexer<3>(axes.rest), fast_divider(axes.hop)};
    return launch_each(call, kernel.elements.count, kernel);
}

tn_status frame_grad(const tn_call *call) {
    return dispatch_dtype<TN_FLOATS, TN_COMPLEXES>(
        call->inputs[0]->dtype, [&](auto element) { return add_overlaps<decltype(element)>(call); });
}

} // namespace

CUDA_KERNEL(frame, nullptr, frame, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS, TN_COMPLEXES);
CUDA_KERNEL(frame_grad, nullptr, frame_grad, TN_FLOATS, TN_COMPLEXES);
