// Transposing tiles in shared memory, for operands that are contiguous along different axes. Threads read
// down the columns of a tile and write along its rows, so both are coalesced.
#pragma once

#include "indexer.cuh"

template <class T>
struct tile {
    static constexpr int SIDE = sizeof(T) <= 4 ? 64 : 32;
    static constexpr int PITCH = SIDE + 1; // Odd, to avoid bank conflicts.
    static constexpr size_t BYTES = sizeof(T) * SIDE * PITCH;

    // A thread has PASSES elements of one row or column, PASS_STRIDE apart.
    static constexpr int PASS_STRIDE = THREADS / SIDE;
    static constexpr int PASSES = SIDE / PASS_STRIDE;
};

// Along a shorter axis, a tile would be mostly empty.
constexpr int64_t MIN_TILED_LENGTH = 16;

template <int N>
struct tile_place {
    offsets<N> start; // Of the matrix that the tile is in.
    int64_t top, left;
    int rows, columns; // Fewer than SIDE at an edge.
};

// The tiles of a matrix at each position of some other axes.
template <int N>
struct tiling {
    indexer<N> others;
    int64_t rows, columns;
    int side;
    fast_divider down, across;

    tiling(const indexer<N> &other_axes, int64_t row_count, int64_t column_count, int tile_side)
        : others(other_axes), rows(row_count), columns(column_count), side(tile_side),
          down(divide_up(rows, side)), across(divide_up(columns, side)) {
    }

    int64_t count() const {
        return others.count * down.divisor * across.divisor;
    }

    DEVICE tile_place<N> locate(int64_t number) const {
        tile_place<N> found;
        found.top = down.divmod(&number) * side;
        found.left = across.divmod(&number) * side;
        found.start = others.locate(number);
        found.rows = static_cast<int>(imin(rows - found.top, side));
        found.columns = static_cast<int>(imin(columns - found.left, side));
        return found;
    }
};
