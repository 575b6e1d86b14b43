/* Adapters that convert dtypes on the way: around a row kernel, and within a tile copy. */
#ifndef CPU_SIMD_CONVERTED_H
#define CPU_SIMD_CONVERTED_H

#include "map.h"
#include "tile.h"

/* A row kernel that computes in the `wanted` dtypes, on operands that have the `given` dtypes. Index 0 is the
 * output, and 1 and 2 are the inputs. An absent input has dtype 0. */
typedef struct converted_row {
    row_fn row;
    double argument; /* `row` gets a pointer to this as its arguments. */
    tn_dtype given[3], wanted[3];
} converted_row;

/* A row kernel whose arguments are a converted_row. */
#define run_converted_row PER_ISA(run_converted_row)
void run_converted_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode);

/* A complete operator whose one or two inputs and output have one dtype, and whose kernel computes in
 * `wanted`. Its prepare calls the first function, and its run is the second. */
#define prepare_converted_row PER_ISA(prepare_converted_row)
tn_status prepare_converted_row(const tn_call *call, tn_prepared *prepared, row_fn row, tn_dtype wanted,
                                double argument, int64_t cost);
#define run_converted_rows PER_ISA(run_converted_rows)
tn_status run_converted_rows(const tn_call *call);

typedef struct typed_tile {
    tile view;
    tn_dtype dtype;
} typed_tile;

static inline typed_tile typed(tile view, tn_dtype dtype) {
    return (typed_tile){.view = view, .dtype = dtype};
}

static inline typed_tile typed_rows(row_view rows, tn_dtype dtype) {
    return typed(tile_of_rows(rows, tn_dtype_size(dtype)), dtype);
}

/* Whether the operand already has contiguous rows of `dtype`, and so needs no copy. */
static inline bool has_rows_of(typed_tile operand, tn_dtype dtype, int64_t columns) {
    return operand.dtype == dtype && (operand.view.column_stride == tn_dtype_size(dtype) || columns == 1);
}

/* tile_copy with a cast, between any strides and any real dtypes. */
#define tile_convert PER_ISA(tile_convert)
void tile_convert(typed_tile target, typed_tile source, int64_t rows, int64_t columns);

#endif
