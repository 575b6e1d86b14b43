/* The elementwise engine. It takes a row function to any strides and broadcast, and to every thread.
 *
 * The two innermost axes are cut into tiles. An operand whose rows are not contiguous is packed into a buffer
 * one tile at a time, so a transposed operand costs a vector transpose and not a gather. */
#ifndef CPU_SIMD_MAP_H
#define CPU_SIMD_MAP_H

#include "row.h"

/* Where a call moves this much, its output leaves the caches before anyone reads it. */
enum { STREAMING_BYTES = 40 << 20 };

typedef struct map_plan {
    int64_t
        flat_count; /* Not 0 if one call of the row function does everything, and then there are no tiles. */
    tn_loop loop;
    int64_t size[TN_LOOP_OPERANDS]; /* 0 for an absent operand. */
    bool packed[TN_LOOP_OPERANDS];

    /* Set it beforehand if there is a row function that takes operands 2 and 3 as single values. It stays set
     * if those are the same along each row, and then that function must be used. */
    bool has_scalars;

    bool joined;     /* Rows are short, so a whole tile is packed into one. */
    bool rows_first; /* An input is transposed, so tiles are visited down the rows and then across. */
    row_mode mode;
    int64_t work;        /* In bytes of a copy. */
    int64_t tile_planes; /* Above 1 only for a joined tile that has whole planes. */
    int64_t tile_rows, tile_columns, plane_tiles, row_tiles, column_tiles, tiles;
} map_plan;

/* Completes a plan whose loop and sizes are filled. `cost` is the work for one byte, where a copy's is 1. */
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

/* A whole elementwise kernel: its prepare picks the row for the first input or two, and map_run_row runs it.
 * `with_scalar` is NULL, or a row for where the second input is one value along each row. */
#define map_prepare_rows PER_ISA(map_prepare_rows)
tn_status map_prepare_rows(const tn_call *call, tn_prepared *prepared, row_fn row, row_fn with_scalar,
                           int64_t cost);

static inline tn_status map_prepare_row(const tn_call *call, tn_prepared *prepared, row_fn row,
                                        int64_t cost) {
    return map_prepare_rows(call, prepared, row, NULL, cost);
}

#define map_run_row PER_ISA(map_run_row)
tn_status map_run_row(const tn_call *call);

/* The arguments that such a row gets. */
typedef struct row_dtypes {
    tn_dtype target, source;
} row_dtypes;

/* A dense index, for tables of rows. */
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

/* Defines prepare_NAME for an operator with a row for each dtype, as in [F32] = row. */
#define PREPARE_ROWS(name, ...)                                                                              \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        static const row_fn rows[SLOT_COUNT] = {__VA_ARGS__};                                                \
        return map_prepare_row(call, prepared, rows[slot_of(call->inputs[0]->dtype)], 1);                    \
    }

/* The row that copies elements of a size. */
#define copy_row PER_ISA(copy_row)
row_fn copy_row(int64_t size);

#endif
