/* matmul and matmul_integer, a tile of the output at a time. Floats and 8-bit integers are widened to double
 * and go through OpenBLAS: a sum of 8-bit products is exact there, up to 2^37 terms. Wider integers wrap. */
#include <cblas.h>

#include "../engine/blas.h"
#include "../engine/ref.h"

enum { TILE = 256 };

typedef union cell {
    double real;
    uint64_t whole;
} cell;

/* One matrix of a batch. A vector has a stride of 0 for the axis that it lacks. */
typedef struct matrix {
    char *data;
    int64_t row_stride, column_stride;
    tn_dtype dtype;
} matrix;

typedef struct problem {
    const tn_call *call;
    int64_t m, n, k, row_tiles, column_tiles, tiles, next_tile;
    int32_t batch_rank;
    int64_t cells; /* In each of a worker's three tiles. */
} problem;

static int64_t at_most_tile(int64_t length) {
    return length < TILE ? length : TILE;
}

static problem problem_of(const tn_call *call) {
    const tn_tensor *a = call->inputs[0], *b = call->inputs[1], *y = call->outputs[0];
    problem made = {.call = call,
                    .m = a->rank > 1 ? a->shape[a->rank - 2] : 1,
                    .n = b->rank > 1 ? b->shape[b->rank - 1] : 1,
                    .k = a->shape[a->rank - 1],
                    .batch_rank = y->rank - (a->rank > 1) - (b->rank > 1)};
    made.row_tiles = (made.m + TILE - 1) / TILE;
    made.column_tiles = (made.n + TILE - 1) / TILE;
    made.tiles = made.row_tiles * made.column_tiles * count_within(y, 0, made.batch_rank);
    int64_t side = at_most_tile(made.m > made.n ? made.m : made.n);
    made.cells = (side * (side > at_most_tile(made.k) ? side : at_most_tile(made.k)) + 7) / 8 * 8;
    return made;
}

/* The tensor's last axes are its rows and columns, if it has them, and the others broadcast to the batch. */
static matrix matrix_of(const problem *of, const tn_tensor *tensor, bool has_rows, bool has_columns,
                        int64_t batch) {
    const tn_tensor *y = of->call->outputs[0];
    int32_t axis = tensor->rank;
    matrix made = {.data = tensor->data, .dtype = tensor->dtype};
    if (has_columns && tensor->shape[--axis] > 1)
        made.column_stride = offset_along(tensor, axis, 1);
    if (has_rows && tensor->shape[--axis] > 1)
        made.row_stride = offset_along(tensor, axis, 1);
    for (int32_t own = of->batch_rank - 1; --axis >= 0 && own >= 0; batch /= y->shape[own--])
        if (tensor->shape[axis] > 1)
            made.data += offset_along(tensor, axis, batch % y->shape[own]);
    return made;
}

static matrix zero_point_of(const problem *of, uint32_t input, int64_t batch) {
    static char zero;
    const tn_tensor *tensor = input < of->call->input_count ? of->call->inputs[input] : NULL;
    if (!tensor)
        return (matrix){.data = &zero, .dtype = TN_U8};
    return matrix_of(of, tensor, tensor->rank > 1 || (tensor->rank == 1 && input == 2),
                     tensor->rank > 1 || (tensor->rank == 1 && input == 3), batch);
}

static char *entry(matrix of, int64_t row, int64_t column) {
    return of.data + row * of.row_stride + column * of.column_stride;
}

static bool wraps(tn_dtype dtype) {
    return dtype == TN_I32 || dtype == TN_I64;
}

static void load_tile(cell *to, matrix from, matrix zero, int64_t top, int64_t left, int64_t rows,
                      int64_t columns) {
    for (int64_t row = top; row < top + rows; row++)
        for (int64_t column = left; column < left + columns; column++, to++)
            if (tn_dtype_is_float(from.dtype))
                to->real = tn_load_float(entry(from, row, column), from.dtype);
            else if (wraps(from.dtype))
                to->whole = (uint64_t)tn_load_integer(entry(from, row, column), from.dtype);
            else
                to->real = (double)(tn_load_integer(entry(from, row, column), from.dtype) -
                                    tn_load_integer(entry(zero, row, column), zero.dtype));
}

static void add_product(cell *sums, const cell *a, const cell *b, int64_t m, int64_t n, int64_t k,
                        bool as_integers) {
    if (!as_integers)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, &a->real, (int)k,
                    &b->real, (int)n, 1, &sums->real, (int)n);
    for (int64_t row = 0; as_integers && row < m; row++)
        for (int64_t inner = 0; inner < k; inner++)
            for (int64_t column = 0; column < n; column++)
                sums[row * n + column].whole += a[row * k + inner].whole * b[inner * n + column].whole;
}

static void compute_tile(const problem *of, int64_t tile, cell *sums) {
    const tn_tensor *const *inputs = of->call->inputs;
    int64_t batch = tile / of->column_tiles / of->row_tiles,
            top = tile / of->column_tiles % of->row_tiles * TILE, left = tile % of->column_tiles * TILE;
    int64_t rows = at_most_tile(of->m - top), columns = at_most_tile(of->n - left);
    bool has_m = inputs[0]->rank > 1, has_n = inputs[1]->rank > 1, as_integers = wraps(inputs[0]->dtype);
    cell *a = sums + of->cells, *b = a + of->cells;
    memset(sums, 0, (size_t)(rows * columns) * sizeof *sums);
    for (int64_t inner = 0; inner < of->k; inner += TILE) {
        int64_t depth = at_most_tile(of->k - inner);
        load_tile(a, matrix_of(of, inputs[0], has_m, true, batch), zero_point_of(of, 2, batch), top, inner,
                  rows, depth);
        load_tile(b, matrix_of(of, inputs[1], true, has_n, batch), zero_point_of(of, 3, batch), inner, left,
                  depth, columns);
        add_product(sums, a, b, rows, columns, depth, as_integers);
    }
    matrix y = matrix_of(of, of->call->outputs[0], has_m, has_n, batch);
    for (int64_t row = top; row < top + rows; row++)
        for (int64_t column = left; column < left + columns; column++, sums++)
            if (tn_dtype_is_float(y.dtype))
                tn_store_float(entry(y, row, column), y.dtype, sums->real);
            else
                tn_store_integer(entry(y, row, column), y.dtype,
                                 as_integers ? (int64_t)sums->whole : (int64_t)sums->real);
}

/* Each task owns one share of the workspace, and takes tiles until none is left. */
static void compute_tiles(void *argument, int64_t task) {
    problem *of = argument;
    for (int64_t tile; (tile = __atomic_fetch_add(&of->next_tile, 1, __ATOMIC_RELAXED)) < of->tiles;)
        compute_tile(of, tile, (cell *)of->call->workspace + 3 * task * of->cells);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    problem of = problem_of(call);
    prepared->workspace_size = (uint64_t)(3 * of.cells * blas_workers(call->host, of.tiles)) * sizeof(cell);
    return TN_OK;
}

static tn_status matmul(const tn_call *call) {
    problem of = problem_of(call);
    return blas_run_tasks(call->host, blas_workers(call->host, of.tiles), TILE, compute_tiles, &of);
}

REF_KERNEL(matmul, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), .prepare = prepare, .run = matmul);
REF_KERNEL(matmul_integer, .dtypes = TN_DTYPES(TN_I8, TN_U8), .prepare = prepare, .run = matmul);
