/* Strided 2-D and 3-D views, and copies between them:
 *
 *     target[row, column] = source[row, column]
 *
 * With the right strides, that copy is a pack, an unpack, a transpose or a broadcast. */
#ifndef CPU_SIMD_TILE_H
#define CPU_SIMD_TILE_H

#include "simd.h"

typedef struct tile {
    char *data;
    int64_t row_stride, column_stride; /* In bytes. */
} tile;

static inline tile tile_at(const void *data, int64_t row_stride, int64_t column_stride) {
    return (tile){.data = (char *)data, .row_stride = row_stride, .column_stride = column_stride};
}

/* The transposed view. No data moves. */
static inline tile transposed(tile view) {
    return (tile){.data = view.data, .row_stride = view.column_stride, .column_stride = view.row_stride};
}

/* The view whose first element is at (row, column). */
static inline tile tile_from(tile view, int64_t row, int64_t column) {
    view.data += row * view.row_stride + column * view.column_stride;
    return view;
}

/* A tile whose rows are contiguous. */
typedef struct row_view {
    char *data;
    int64_t stride;
} row_view;

static inline row_view from_row(row_view view, int64_t row) {
    view.data += row * view.stride;
    return view;
}

static inline tile tile_of_rows(row_view view, int64_t size) {
    return tile_at(view.data, view.stride, size);
}

/* `size` is the element's bytes: 1, 2, 4, 8 or 16. Contiguous rows, broadcasts, a source stride of two
 * elements and transposes are vectorised. */
#define tile_copy PER_ISA(tile_copy)
void tile_copy(tile target, tile source, int64_t rows, int64_t columns, int64_t size);

/* tile_copy for a single row. */
static inline void strided_copy(void *target, int64_t target_stride, const void *source,
                                int64_t source_stride, int64_t count, int64_t size) {
    tile_copy(tile_at(target, 0, target_stride), tile_at(source, 0, source_stride), 1, count, size);
}

/* A 3-D view: evenly spaced tiles, called planes. */
typedef struct stack {
    char *data;
    int64_t plane_stride, row_stride, column_stride;
} stack;

typedef struct extent {
    int64_t planes, rows, columns;
} extent;

static inline stack dense_stack(char *data, extent lengths, int64_t size) {
    return (stack){.data = data,
                   .plane_stride = lengths.rows * lengths.columns * size,
                   .row_stride = lengths.columns * size,
                   .column_stride = size};
}

static inline bool has_contiguous_rows(stack view, extent lengths, int64_t size) {
    return lengths.columns == 1 || view.column_stride == size;
}

static inline bool is_dense(stack view, extent lengths, int64_t size) {
    stack dense = dense_stack(view.data, lengths, size);
    return has_contiguous_rows(view, lengths, size) &&
           (lengths.rows == 1 || view.row_stride == dense.row_stride) &&
           (lengths.planes == 1 || view.plane_stride == dense.plane_stride);
}

/* tile_copy in three dimensions. */
#define stack_copy PER_ISA(stack_copy)
void stack_copy(stack target, stack source, extent lengths, int64_t size);

#endif
