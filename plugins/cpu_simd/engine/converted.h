/* Running a row function, or copying a tile, on operands of other dtypes than it works in. */
#ifndef CPU_SIMD_CONVERTED_H
#define CPU_SIMD_CONVERTED_H

#include "map.h"
#include "tile.h"

/* Of the output and up to two inputs. A dtype is 0 for an absent one. */
typedef struct converted_row {
    row_fn row;
    double argument; /* The row's arguments point to this. */
    tn_dtype given[3], wanted[3];
} converted_row;

/* A row function whose arguments are a converted_row. */
#define run_converted_row PER_ISA(run_converted_row)
void run_converted_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode);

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

/* Whether it can be used in place, as rows of that dtype. */
static inline bool has_rows_of(typed_tile operand, tn_dtype dtype, int64_t columns) {
    return operand.dtype == dtype && (operand.view.column_stride == tn_dtype_size(dtype) || columns == 1);
}

/* Between any strides and any real dtypes, as cast does. */
#define tile_convert PER_ISA(tile_convert)
void tile_convert(typed_tile target, typed_tile source, int64_t rows, int64_t columns);

#endif
