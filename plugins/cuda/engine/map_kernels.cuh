// The three kernels of the map. In each, a thread issues its loads before its first store. The compiler
// cannot do that itself, since the output may be an input.
#pragma once

#include "elements.cuh"
#include "tiles.cuh"

// The type of an input that an operator does not have.
struct absent {};

template <class T>
constexpr bool IS_ABSENT = std::is_same_v<T, absent>;

// The output, and then the inputs.
struct operands {
    void *data[TN_LOOP_OPERANDS];
};

constexpr size_t largest_of(size_t a, size_t b, size_t c, size_t d) {
    size_t first = a > b ? a : b;
    size_t second = c > d ? c : d;
    return first > second ? first : second;
}

template <class Out_, class A_, class B_, class C_>
struct map_types {
    using Out = Out_;
    using A = A_;
    using B = B_;
    using C = C_;
    static constexpr int OPERANDS = 2 + !IS_ABSENT<B> + !IS_ABSENT<C>;
    static constexpr int LANES = PACKET_BYTES / largest_of(sizeof(Out), sizeof(A), sizeof(B), sizeof(C));
};

template <class T, int OPERAND, int N>
DEVICE T read(const operands &buffers, const offsets<N> &place) {
    if constexpr (IS_ABSENT<T>)
        return {};
    else
        return at<T>(buffers.data[OPERAND], place[OPERAND]);
}

// For any strides. Neighbouring threads take neighbouring elements. A thread's UNROLL elements differ only
// along the outermost axis, so it divides for the first alone.
template <class Types, class Rule>
struct element_map {
    static constexpr int UNROLL = 4;
    indexer<Types::OPERANDS> elements;
    int64_t threads;                  // A thread's elements are this many positions apart,
    offsets<Types::OPERANDS> spacing; // and this many bytes.
    operands buffers;
    Rule rule;

    element_map(const indexer<Types::OPERANDS> &axes, const operands &data, const Rule &given)
        : elements(axes), threads(axes.count), spacing{}, buffers(data), rule(given) {
        if (axes.count <= 1)
            return;
        const auto &outermost = axes.axes[axes.rank - 1];
        const int64_t steps = divide_up(outermost.length.divisor, UNROLL);
        threads = axes.count / outermost.length.divisor * steps;
        spacing.advance(steps, outermost.strides);
    }

    DEVICE void operator()(int64_t first) const {
        auto function = rule.bind();
        const auto start = elements.locate(first);

        typename Types::A a[UNROLL];
        typename Types::B b[UNROLL];
        typename Types::C c[UNROLL];
        UNROLLED
        for (int i = 0; i < UNROLL; i++) {
            // Past the end a thread reads its first element again, which keeps branches from between the
            // loads.
            auto place = start;
            place.advance(first + i * threads < elements.count ? i : 0, spacing);
            a[i] = read<typename Types::A, 1>(buffers, place);
            b[i] = read<typename Types::B, 2>(buffers, place);
            c[i] = read<typename Types::C, 3>(buffers, place);
        }

        UNROLLED
        for (int i = 0; i < UNROLL; i++)
            if (first + i * threads < elements.count)
                at<typename Types::Out>(buffers.data[0], start[0] + i * spacing[0]) =
                    function(a[i], b[i], c[i]);
    }
};

// For rows of whole, aligned packets. An input may also be the same all along a row.
template <class Types, class Rule>
struct packet_map {
    static constexpr int UNROLL = 2;
    static constexpr int LANES = Types::LANES;
    indexer<Types::OPERANDS> packets;
    operands buffers;
    uint32_t repeated; // A bit for each operand that has one value for the packet.
    Rule rule;

    template <class T, int OPERAND>
    DEVICE packet<T, LANES> load(const offsets<Types::OPERANDS> &place) const {
        packet<T, LANES> loaded = {};
        if constexpr (!IS_ABSENT<T>) {
            if (!(repeated >> OPERAND & 1))
                return read<packet<T, LANES>, OPERAND>(buffers, place);
            T value = read<T, OPERAND>(buffers, place);
            UNROLLED
            for (int lane = 0; lane < LANES; lane++)
                loaded.items[lane] = value;
        }
        return loaded;
    }

    DEVICE void operator()(const block &this_block) const {
        this_block.each_thread([&](int thread) {
            int64_t first = this_block.index * UNROLL * THREADS + thread;
            if (first >= packets.count)
                return;
            auto function = rule.bind();
            int64_t targets[UNROLL];

            packet<typename Types::A, LANES> a[UNROLL];
            packet<typename Types::B, LANES> b[UNROLL];
            packet<typename Types::C, LANES> c[UNROLL];
            UNROLLED
            for (int i = 0; i < UNROLL; i++) {
                int64_t position = first + i * THREADS;
                auto place = packets.locate(position < packets.count ? position : first);
                targets[i] = place[0];
                a[i] = load<typename Types::A, 1>(place);
                b[i] = load<typename Types::B, 2>(place);
                c[i] = load<typename Types::C, 3>(place);
            }

            UNROLLED
            for (int i = 0; i < UNROLL; i++) {
                packet<typename Types::Out, LANES> results;
                UNROLLED
                for (int lane = 0; lane < LANES; lane++)
                    results.items[lane] = function(a[i].items[lane], b[i].items[lane], c[i].items[lane]);
                if (first + i * THREADS < packets.count)
                    at<decltype(results)>(buffers.data[0], targets[i]) = results;
            }
        });
    }
};

// Where the output is contiguous along the rows of a matrix, and one input down its columns. `fill` reads a
// tile of that input into shared memory, and `drain` computes the tile's rows. The transposed input is the
// first, or the second if that has the type A too.
template <class Types, class Rule>
struct tile_map {
    using A = typename Types::A;
    using B = typename Types::B;
    using shape = tile<A>;
    static constexpr int N = Types::OPERANDS;
    static constexpr int SECOND = N > 2 ? 2 : 1; // The second input, if there is one.
    tiling<N> tiles;
    offsets<N> row_strides, column_strides;
    operands buffers;
    bool transposes_second;
    Rule rule;

    DEVICE offsets<N> locate(const tile_place<N> &place, int row, int column) const {
        offsets<N> found = place.start;
        found.advance(place.top + row, row_strides);
        found.advance(place.left + column, column_strides);
        return found;
    }

    DEVICE void fill(const tile_place<N> &place, int thread, A *transposed) const {
        int row = thread % shape::SIDE;
        int first_column = thread / shape::SIDE;
        if (row >= place.rows)
            return;

        offsets<N> first = locate(place, row, 0);
        void *data = transposes_second ? buffers.data[SECOND] : buffers.data[1];
        int64_t start = transposes_second ? first[SECOND] : first[1];
        int64_t step = transposes_second ? column_strides[SECOND] : column_strides[1];

        A loaded[shape::PASSES];
        UNROLLED
        for (int pass = 0; pass < shape::PASSES; pass++)
            loaded[pass] =
                at<A>(data, start + imin(first_column + pass * shape::PASS_STRIDE, place.columns - 1) * step);

        UNROLLED
        for (int pass = 0; pass < shape::PASSES; pass++)
            transposed[(first_column + pass * shape::PASS_STRIDE) * shape::PITCH + row] = loaded[pass];
    }

    DEVICE void drain(const tile_place<N> &place, int thread, const A *transposed) const {
        int column = thread % shape::SIDE;
        if (column >= place.columns)
            return;

        auto function = rule.bind();
        offsets<N> element = locate(place, thread / shape::SIDE, column);
        ROLLED
        for (int row = thread / shape::SIDE; row < place.rows; row += shape::PASS_STRIDE) {
            A from_tile = transposed[column * shape::PITCH + row];
            A a = transposes_second ? read<A, 1>(buffers, element) : from_tile;
            B b;
            if constexpr (std::is_same_v<A, B>)
                b = transposes_second ? from_tile : read<B, 2>(buffers, element);
            else
                b = read<B, 2>(buffers, element);
            at<typename Types::Out>(buffers.data[0], element[0]) =
                function(a, b, read<typename Types::C, 3>(buffers, element));
            element.advance(shape::PASS_STRIDE, row_strides);
        }
    }

    DEVICE void operator()(const block &this_block) const {
        tile_place<N> place = tiles.locate(this_block.index);
        A *transposed = reinterpret_cast<A *>(this_block.shared);
        this_block.each_thread_then_sync([&](int thread) { fill(place, thread, transposed); });
        this_block.each_thread([&](int thread) { drain(place, thread, transposed); });
    }
};
