/* The elementwise engine. It takes a row function to any strides and broadcast, and to every thread.
 *
 * The two innermost axes are cut into tiles. An operand whose rows are not contiguous is packed into a buffer
 * one tile at a time, so a transposed operand costs a vector transpose and not a gather. */
#ifndef CPU_SIMD_MAP_H
#define CPU_SIMD_MAP_H

#include "row.h"

/* An output this large leaves the caches before anyone reads it. */
enum { STREAMING_BYTES = 16 << 20 };

typedef struct map_plan {
    int64_t flat_count; /* Not 0 if one call of the row function does everything. */
    tn_loop loop;
    int64_t size[TN_LOOP_OPERANDS]; /* 0 for an absent operand. */
    bool packed[TN_LOOP_OPERANDS];
    bool joined;     /* Rows are short, so a whole tile is packed into one. */
    bool rows_first; /* An input is transposed, so tiles are visited down the rows and then across. */
    bool streaming;
    int64_t tile_rows, tile_columns, row_tiles, column_tiles, tiles, tiles_per_task;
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
        row(operands, plan->flat_count, arguments, false);
    else
        map_run_tiles(host, plan, row, arguments, operands);
}

#define OPERANDS(...) ((char *const[TN_LOOP_OPERANDS]){__VA_ARGS__})

/* A whole elementwise kernel: its prepare picks the row for the first input or two, and this runs it. */
#define map_prepare_row PER_ISA(map_prepare_row)
tn_status map_prepare_row(const tn_call *call, tn_prepared *prepared, row_fn row, int64_t cost);
#define map_run_row PER_ISA(map_run_row)
tn_status map_run_row(const tn_call *call);

/* The arguments that such a row gets. */
typedef struct row_dtypes {
    tn_dtype target, source;
} row_dtypes;

/* A dense index, for tables of rows. */
typedef enum dtype_slot { BOOL, I8, U8, I32, I64, F16, BF16, F32, F64, C64, C128, SLOT_COUNT } dtype_slot;
#define slot_of PER_ISA(slot_of)
dtype_slot slot_of(tn_dtype dtype);

/* The row that copies elements of a size. */
#define copy_row PER_ISA(copy_row)
row_fn copy_row(int64_t size);

/* The row that rounds f32 to f16 or bf16. */
#define narrowing_row PER_ISA(narrowing_row)
row_fn narrowing_row(tn_dtype dtype);

#endif
