/* The elementwise engine. It applies a row kernel to operands of any strides and broadcasting, on all
 * threads:
 *
 *     for each tile of the innermost axes (columns, rows and sometimes planes), in parallel:
 *         pack each input whose rows are not contiguous into a buffer
 *         for each row of the tile:
 *             row_kernel(out, a, b, c, columns)
 *         unpack the output, if its rows are not contiguous
 *
 * So a transposed operand costs a vector transpose, and not a gather. */
#ifndef CPU_SIMD_MAP_H
#define CPU_SIMD_MAP_H

#include "row.h"

/* A call that moves this many bytes evicts its output from the caches before anyone reads it, so it uses
 * non-temporal stores. */
enum { STREAMING_BYTES = 40 << 20 };

typedef struct map_plan {
    /* The element count if a single call of the row kernel does everything, without tiles. Otherwise 0. */
    int64_t flat_count;

    tn_loop loop;
    int64_t size[TN_LOOP_OPERANDS]; /* Element sizes in bytes, or 0 for an absent operand. */
    bool packed[TN_LOOP_OPERANDS];

    /* Set this before planning if the operator has a kernel that reads operands 2 and 3 as scalars. It stays
     * set if those operands are constant along each row, and the operator must then run that kernel. */
    bool scalar_operands;

    bool flattened;  /* Rows are short, so the kernel takes a whole tile as one row. */
    bool rows_first; /* An input is transposed, so tiles are visited down the rows and then across. */
    row_mode mode;
    int64_t work;        /* In bytes: the size of a copy that would take as long. */
    int64_t tile_planes; /* Above 1 only for a flattened tile that holds whole planes. */
    int64_t tile_rows, tile_columns, plane_tiles, row_tiles, column_tiles, tiles;
} map_plan;

/* Completes a plan whose `loop` and `size` are filled. `cost` is the work per byte, relative to a copy. */
#define map_finish PER_ISA(map_finish)
void map_finish(map_plan *plan, int64_t cost);

/* Plans over an output and up to three inputs (or NULL) that broadcast to it. */
#define map_prepare PER_ISA(map_prepare)
void map_prepare(map_plan *plan, const tn_tensor *out, const tn_tensor *a, const tn_tensor *b,
                 const tn_tensor *c, int64_t cost);

#define map_run_tiles PER_ISA(map_run_tiles)
void map_run_tiles(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                   char *const operands[TN_LOOP_OPERANDS]);

static inline void map_run(const tn_host *host, const map_plan *plan, row_fn row, const void *arguments,
                           char *const operands[TN_LOOP_OPERANDS]) {
    if (plan->flat_count)
        row(operands, plan->flat_count, arguments, 0);
    else
        map_run_tiles(host, plan, row, arguments, operands);
}

#define OPERANDS(...) ((char *const[TN_LOOP_OPERANDS]){__VA_ARGS__})

/* A complete operator of one or two inputs: its prepare calls this function, and its run is map_run_row.
 * `with_scalar` is NULL, or the kernel to use where the second input is constant along each row. */
#define map_prepare_rows PER_ISA(map_prepare_rows)
tn_status map_prepare_rows(const tn_call *call, tn_prepared *prepared, row_fn row, row_fn with_scalar,
                           int64_t cost);

static inline tn_status map_prepare_row(const tn_call *call, tn_prepared *prepared, row_fn row,
                                        int64_t cost) {
    return map_prepare_rows(call, prepared, row, NULL, cost);
}

#define map_run_row PER_ISA(map_run_row)
tn_status map_run_row(const tn_call *call);

/* The arguments that map_run_row gives a kernel: the dtypes of the output and of the first input. */
typedef struct row_dtypes {
    tn_dtype target, source;
} row_dtypes;

/* A dense index of the dtypes, for tables of kernels. */
typedef enum dtype_slot {
    BOOL,
    I8,
    U8,
    I32,
    I64,
    F16,
    BF16,
    F32,
    F64,
    C64,
    C128,
    I16,
    U16,
    SLOT_COUNT
} dtype_slot;

static inline dtype_slot slot_of(tn_dtype dtype) {
    static const tn_dtype dtypes[SLOT_COUNT] = {TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES,
                                                TN_INTEGERS_16};
    dtype_slot slot = BOOL;
    UNROLLED for (dtype_slot next = I8; next < SLOT_COUNT; next++) {
        if (dtypes[next] == dtype)
            slot = next;
    }
    return slot;
}

/* Defines prepare_NAME for an operator that has a row kernel for each dtype, listed as in [F32] = kernel. */
#define PREPARE_ROWS(name, ...)                                                                              \
    static const row_fn name##_by_slot[SLOT_COUNT] = {__VA_ARGS__};                                          \
    PREPARE_FROM_TABLE(name, name##_by_slot)

/* The same, for a table that other operators read too. */
#define PREPARE_FROM_TABLE(name, rows)                                                                       \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        return map_prepare_row(call, prepared, (rows)[slot_of(call->inputs[0]->dtype)], 1);                  \
    }

/* The row kernel that copies elements of `size` bytes. */
#define copy_row PER_ISA(copy_row)
row_fn copy_row(int64_t size);

#endif
