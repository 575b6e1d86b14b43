/* matmul:         y = a b
 * matmul_integer: y = (a - a_zero_point) (b - b_zero_point)
 * linear:         y = activation(a b + bias) multiplier + residual
 * linear_integer: as linear, with matmul_integer's product times a_scale b_scale in place of a b
 *
 * All four compute one tile of y at a time:
 *
 *     for each tile of TILE x TILE, shared out between threads:
 *         for each block of TILE along k:
 *             pack the blocks of a and b, and acc += a_block b_block
 *         y_tile = epilogue(acc)
 *
 * Floats and 8-bit integers are packed as double and go through OpenBLAS's dgemm, where a sum of up to 2^37
 * 8-bit products is exact. i32 and i64 take a plain loop, and wrap. */
#include <cblas.h>
#include <stdatomic.h>

#include "../engine/activation.h"
#include "../engine/blas.h"

enum { TILE = 256 };

enum { TILES_PER_WORKER = 3 }; /* The accumulators, a and b. */
enum { LINE_CELLS = 8 };       /* In a cache line. */

/* A kernel's data: where the optional inputs are. An index is 0 if the operator has no such inputs. */
typedef struct input_indices {
    uint32_t zero_points, scales; /* The index of a's. That of b's is the next. */
    uint32_t bias;                /* The residual is the next input. */
} input_indices;

typedef union cell {
    double real;
    uint64_t integer;
} cell;

/* One matrix of a batch. A vector has a stride of 0 for the axis that it lacks. */
typedef struct matrix {
    char *data;
    int64_t row_stride, column_stride;
    tn_dtype dtype;
} matrix;

/* A rectangle within a matrix. */
typedef struct region {
    int64_t top, left, rows, columns;
} region;

/* y [m, n] = a [m, k] b [k, n] at each position of the batch. */
typedef struct matmul_job {
    const tn_call *call;
    bool has_m, has_n; /* False where a, or b, is a vector. */
    int64_t m, n, k;
    int32_t batch_rank;
    int64_t row_tiles, column_tiles, tiles;
    int64_t tile_cells; /* The room for one tile in the workspace. */
    _Atomic int64_t next_tile;
} matmul_job;

static int64_t at_most_tile(int64_t length) {
    return length < TILE ? length : TILE;
}

static int64_t max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static matmul_job job_of(const tn_call *call) {
    const tn_tensor *a = call->inputs[0];
    const tn_tensor *b = call->inputs[1];
    const tn_tensor *y = call->outputs[0];
    matmul_job job = {.call = call, .has_m = a->rank > 1, .has_n = b->rank > 1};
    job.m = job.has_m ? a->shape[a->rank - 2] : 1;
    job.n = job.has_n ? b->shape[b->rank - 1] : 1;
    job.k = a->shape[a->rank - 1];
    job.batch_rank = y->rank - job.has_m - job.has_n;
    job.row_tiles = (job.m + TILE - 1) / TILE;
    job.column_tiles = (job.n + TILE - 1) / TILE;
    job.tiles = job.row_tiles * job.column_tiles * count_within(y, 0, job.batch_rank);

    int64_t side = at_most_tile(max(job.m, job.n));
    int64_t cells = side * max(side, at_most_tile(job.k));
    job.tile_cells = (cells + LINE_CELLS - 1) / LINE_CELLS * LINE_CELLS;
    return job;
}

/* In bytes, and 0 where the axis broadcasts. */
static int64_t broadcast_stride(const tn_tensor *tensor, int32_t axis) {
    return tensor->shape[axis] > 1 ? offset_along(tensor, axis, 1) : 0;
}

/* One matrix of a tensor. The tensor's last axes are the rows and the columns, unless it lacks them. The
 * other axes broadcast to the batch. */
static matrix matrix_of(const matmul_job *job, const tn_tensor *tensor, bool has_rows, bool has_columns,
                        int64_t batch) {
    const tn_tensor *y = job->call->outputs[0];
    int32_t batch_rank = tensor->rank - has_rows - has_columns;
    matrix result = {.data = tensor->data, .dtype = tensor->dtype};
    if (has_rows)
        result.row_stride = broadcast_stride(tensor, batch_rank);
    if (has_columns)
        result.column_stride = broadcast_stride(tensor, tensor->rank - 1);

    for (int32_t back = 1; back <= batch_rank && back <= job->batch_rank; back++) {
        int64_t length = y->shape[job->batch_rank - back];
        result.data += batch % length * broadcast_stride(tensor, batch_rank - back);
        batch /= length;
    }
    return result;
}

/* A vector of zero points has one for each row of a, or for each column of b. */
static matrix zero_point_of(const matmul_job *job, bool of_b, int64_t batch) {
    static char zero;
    const input_indices *indices = job->call->kernel_data;
    const tn_tensor *tensor = indices->zero_points ? job->call->inputs[indices->zero_points + of_b] : NULL;
    if (!tensor)
        return (matrix){.data = &zero, .dtype = TN_U8};
    if (tensor->rank == 1)
        return matrix_of(job, tensor, !of_b, of_b, batch);
    bool is_matrix = tensor->rank > 1;
    return matrix_of(job, tensor, is_matrix, is_matrix, batch);
}

static char *entry(matrix operand, int64_t row, int64_t column) {
    return operand.data + row * operand.row_stride + column * operand.column_stride;
}

static bool wraps(tn_dtype dtype) {
    return dtype == TN_I32 || dtype == TN_I64;
}

static void pack_tile(cell *cells, matrix operand, matrix zero_point, region tile) {
    tn_dtype dtype = operand.dtype;
    for (int64_t row = tile.top; row < tile.top + tile.rows; row++)
        for (int64_t column = tile.left; column < tile.left + tile.columns; column++) {
            const char *address = entry(operand, row, column);
            if (tn_dtype_is_float(dtype)) {
                cells->real = tn_load_float(address, dtype);
            } else if (wraps(dtype)) {
                cells->integer = (uint64_t)tn_load_integer(address, dtype);
            } else {
                int64_t zero = tn_load_integer(entry(zero_point, row, column), zero_point.dtype);
                cells->real = (double)(tn_load_integer(address, dtype) - zero);
            }
            cells++;
        }
}

/* sum * (a_scale * b_scale), with each step rounded to f32. */
static double scaled_sum(const tn_call *call, int64_t position, double sum) {
    const input_indices *indices = call->kernel_data;
    const tn_tensor *y = call->outputs[0];
    float scale = (float)broadcast_float(call->inputs[indices->scales], y, position, 1) *
                  (float)broadcast_float(call->inputs[indices->scales + 1], y, position, 1);
    return (float)sum * scale;
}

/* Applies the scales, the bias, the activation and the residual to the sum at a row-major position of y. */
static double epilogue(const tn_call *call, int64_t position, double sum) {
    const input_indices *indices = call->kernel_data;
    if (indices->scales)
        sum = scaled_sum(call, position, sum);
    return indices->bias ? linear_epilogue(call, indices->bias, position, sum) : sum;
}

static void store_tile(const matmul_job *job, int64_t batch, region tile, const cell *acc, bool as_integers) {
    matrix y = matrix_of(job, job->call->outputs[0], job->has_m, job->has_n, batch);
    for (int64_t row = tile.top; row < tile.top + tile.rows; row++)
        for (int64_t column = tile.left; column < tile.left + tile.columns; column++) {
            char *address = entry(y, row, column);
            if (tn_dtype_is_float(y.dtype))
                tn_store_float(address, y.dtype,
                               epilogue(job->call, (batch * job->m + row) * job->n + column, acc->real));
            else if (as_integers)
                tn_store_integer(address, y.dtype, (int64_t)acc->integer);
            else
                tn_store_integer(address, y.dtype, (int64_t)acc->real);
            acc++;
        }
}

static void gemm_real(cell *acc, const cell *a, const cell *b, int64_t m, int64_t n, int64_t k) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, &a->real, (int)k,
                &b->real, (int)n, 1, &acc->real, (int)n);
}

static void gemm_integer(cell *acc, const cell *a, const cell *b, int64_t m, int64_t n, int64_t k) {
    for (int64_t row = 0; row < m; row++)
        for (int64_t inner = 0; inner < k; inner++)
            for (int64_t column = 0; column < n; column++)
                acc[row * n + column].integer += a[row * k + inner].integer * b[inner * n + column].integer;
}

static void compute_tile(const matmul_job *job, int64_t tile, cell *memory) {
    const tn_call *call = job->call;
    int64_t batch = tile / job->column_tiles / job->row_tiles;
    int64_t top = tile / job->column_tiles % job->row_tiles * TILE;
    int64_t left = tile % job->column_tiles * TILE;
    int64_t rows = at_most_tile(job->m - top);
    int64_t columns = at_most_tile(job->n - left);
    bool as_integers = wraps(call->inputs[0]->dtype);

    cell *acc = memory;
    cell *a_cells = acc + job->tile_cells;
    cell *b_cells = a_cells + job->tile_cells;

    memset(acc, 0, (size_t)(rows * columns) * sizeof *acc);
    for (int64_t inner = 0; inner < job->k; inner += TILE) {
        int64_t depth = at_most_tile(job->k - inner);
        matrix a = matrix_of(job, call->inputs[0], job->has_m, true, batch);
        matrix b = matrix_of(job, call->inputs[1], true, job->has_n, batch);
        region a_tile = {.top = top, .left = inner, .rows = rows, .columns = depth};
        region b_tile = {.top = inner, .left = left, .rows = depth, .columns = columns};

        pack_tile(a_cells, a, zero_point_of(job, false, batch), a_tile);
        pack_tile(b_cells, b, zero_point_of(job, true, batch), b_tile);
        if (as_integers)
            gemm_integer(acc, a_cells, b_cells, rows, columns, depth);
        else
            gemm_real(acc, a_cells, b_cells, rows, columns, depth);
    }

    region y_tile = {.top = top, .left = left, .rows = rows, .columns = columns};
    store_tile(job, batch, y_tile, acc, as_integers);
}

/* Each task owns one share of the workspace, and takes tiles until none is left. */
static void compute_tiles(void *argument, int64_t task) {
    matmul_job *job = argument;
    cell *memory = (cell *)job->call->workspace + TILES_PER_WORKER * task * job->tile_cells;
    for (;;) {
        int64_t tile = atomic_fetch_add_explicit(&job->next_tile, 1, memory_order_relaxed);
        if (tile >= job->tiles)
            return;
        compute_tile(job, tile, memory);
    }
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    matmul_job job = job_of(call);
    int64_t workers = blas_workers(call->host, job.tiles);
    prepared->workspace_size = (uint64_t)(TILES_PER_WORKER * job.tile_cells * workers) * sizeof(cell);
    return TN_OK;
}

static tn_status matmul(const tn_call *call) {
    matmul_job job = job_of(call);
    return blas_run_tasks(call->host, blas_workers(call->host, job.tiles), TILE, compute_tiles, &job);
}

#define PRODUCT(...)                                                                                         \
    .prepare = prepare, .run = matmul, .data = &(const input_indices) {                                      \
        __VA_ARGS__                                                                                          \
    }
REF_KERNEL_OF_VERSION(matmul, 2, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), PRODUCT(0));
REF_KERNEL(matmul_integer, .dtypes = TN_DTYPES(TN_I8, TN_U8), PRODUCT(.zero_points = 2));
REF_KERNEL_OF_VERSION(linear, 3, .dtypes = TN_DTYPES(TN_FLOATS), PRODUCT(.bias = 2));
REF_KERNEL_OF_VERSION(linear_integer, 3, .dtypes = TN_DTYPES(TN_I8, TN_U8),
                      PRODUCT(.scales = 2, .zero_points = 4, .bias = 6));
