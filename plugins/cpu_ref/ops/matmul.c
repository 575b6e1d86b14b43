/* matmul, matmul_integer, linear and linear_integer, a tile of the output at a time. Floats and 8-bit
 * integers are widened to double and go through OpenBLAS: a sum of 8-bit products is exact there, up to 2^37
 * terms. Wider integers wrap. */
#include <cblas.h>
#include <stdatomic.h>

#include "../engine/activation.h"
#include "../engine/blas.h"

enum { TILE = 256 };

/* A kernel's data. Input numbers are 0 where it has no such inputs. */
typedef struct product_form {
    uint32_t zero_points, scales; /* That of a, which that of b follows. */
    uint32_t bias;                /* The residual follows it. */
} product_form;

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
    int64_t tile_cells; /* A worker has three tiles: the sums, a and b. */
    _Atomic int64_t next_tile;
} matmul_job;

static int64_t at_most_tile(int64_t length) {
    return length < TILE ? length : TILE;
}

static int64_t larger(int64_t a, int64_t b) {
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

    int64_t side = at_most_tile(larger(job.m, job.n));
    int64_t cells = side * larger(side, at_most_tile(job.k));
    job.tile_cells = (cells + 7) / 8 * 8;
    return job;
}

/* In bytes, and 0 where the axis broadcasts. */
static int64_t broadcast_stride(const tn_tensor *tensor, int32_t axis) {
    return tensor->shape[axis] > 1 ? offset_along(tensor, axis, 1) : 0;
}

/* The tensor's last axes are its rows and columns, if it has them, and the others broadcast to the batch. */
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
    const product_form *form = job->call->kernel_data;
    const tn_tensor *tensor = form->zero_points ? job->call->inputs[form->zero_points + of_b] : NULL;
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

static void load_tile(cell *cells, matrix operand, matrix zero_point, region tile) {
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

/* Each step is rounded to f32. */
static double scaled_sum(const tn_call *call, int64_t position, double sum) {
    const product_form *form = call->kernel_data;
    const tn_tensor *y = call->outputs[0];
    float scale = (float)broadcast_float(call->inputs[form->scales], y, position, 1) *
                  (float)broadcast_float(call->inputs[form->scales + 1], y, position, 1);
    return (float)sum * scale;
}

/* What a sum at a row-major position of y becomes. */
static double finished(const tn_call *call, int64_t position, double sum) {
    const product_form *form = call->kernel_data;
    const tn_tensor *y = call->outputs[0];
    if (form->scales)
        sum = scaled_sum(call, position, sum);
    if (!form->bias)
        return sum;
    double activated = activate(call->params[TN_ACTIVATION].i,
                                sum + broadcast_float(call->inputs[form->bias], y, position, 0));
    return activated + broadcast_float(call->inputs[form->bias + 1], y, position, 0);
}

static void store_tile(const matmul_job *job, int64_t batch, region tile, const cell *sums,
                       bool as_integers) {
    matrix y = matrix_of(job, job->call->outputs[0], job->has_m, job->has_n, batch);
    for (int64_t row = tile.top; row < tile.top + tile.rows; row++)
        for (int64_t column = tile.left; column < tile.left + tile.columns; column++) {
            char *address = entry(y, row, column);
            if (tn_dtype_is_float(y.dtype))
                tn_store_float(address, y.dtype,
                               finished(job->call, (batch * job->m + row) * job->n + column, sums->real));
            else if (as_integers)
                tn_store_integer(address, y.dtype, (int64_t)sums->integer);
            else
                tn_store_integer(address, y.dtype, (int64_t)sums->real);
            sums++;
        }
}

static void add_real_product(cell *sums, const cell *a, const cell *b, int64_t m, int64_t n, int64_t k) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)m, (int)n, (int)k, 1, &a->real, (int)k,
                &b->real, (int)n, 1, &sums->real, (int)n);
}

static void add_integer_product(cell *sums, const cell *a, const cell *b, int64_t m, int64_t n, int64_t k) {
    for (int64_t row = 0; row < m; row++)
        for (int64_t inner = 0; inner < k; inner++)
            for (int64_t column = 0; column < n; column++)
                sums[row * n + column].integer += a[row * k + inner].integer * b[inner * n + column].integer;
}

static void compute_tile(const matmul_job *job, int64_t tile, cell *memory) {
    const tn_call *call = job->call;
    int64_t batch = tile / job->column_tiles / job->row_tiles;
    int64_t top = tile / job->column_tiles % job->row_tiles * TILE;
    int64_t left = tile % job->column_tiles * TILE;
    int64_t rows = at_most_tile(job->m - top);
    int64_t columns = at_most_tile(job->n - left);
    bool as_integers = wraps(call->inputs[0]->dtype);
    cell *sums = memory;
    cell *a_cells = sums + job->tile_cells;
    cell *b_cells = a_cells + job->tile_cells;

    memset(sums, 0, (size_t)(rows * columns) * sizeof *sums);
    for (int64_t inner = 0; inner < job->k; inner += TILE) {
        int64_t depth = at_most_tile(job->k - inner);
        matrix a = matrix_of(job, call->inputs[0], job->has_m, true, batch);
        matrix b = matrix_of(job, call->inputs[1], true, job->has_n, batch);
        region a_tile = {.top = top, .left = inner, .rows = rows, .columns = depth};
        region b_tile = {.top = inner, .left = left, .rows = depth, .columns = columns};
        load_tile(a_cells, a, zero_point_of(job, false, batch), a_tile);
        load_tile(b_cells, b, zero_point_of(job, true, batch), b_tile);
        if (as_integers)
            add_integer_product(sums, a_cells, b_cells, rows, columns, depth);
        else
            add_real_product(sums, a_cells, b_cells, rows, columns, depth);
    }

    region y_tile = {.top = top, .left = left, .rows = rows, .columns = columns};
    store_tile(job, batch, y_tile, sums, as_integers);
}

/* Each task owns one share of the workspace, and takes tiles until none is left. */
static void compute_tiles(void *argument, int64_t task) {
    matmul_job *job = argument;
    cell *memory = (cell *)job->call->workspace + 3 * task * job->tile_cells;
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
    prepared->workspace_size = (uint64_t)(3 * job.tile_cells * workers) * sizeof(cell);
    return TN_OK;
}

static tn_status matmul(const tn_call *call) {
    matmul_job job = job_of(call);
    return blas_run_tasks(call->host, blas_workers(call->host, job.tiles), TILE, compute_tiles, &job);
}

#define PRODUCT(...)                                                                                         \
    .prepare = prepare, .run = matmul, .data = &(const product_form) {                                       \
        __VA_ARGS__                                                                                          \
    }
REF_KERNEL_OF_VERSION(matmul, 2, .dtypes = TN_DTYPES(TN_I32, TN_I64, TN_FLOATS), PRODUCT(0));
REF_KERNEL(matmul_integer, .dtypes = TN_DTYPES(TN_I8, TN_U8), PRODUCT(.zero_points = 2));
REF_KERNEL_OF_VERSION(linear, 2, .dtypes = TN_DTYPES(TN_FLOATS), PRODUCT(.bias = 2));
REF_KERNEL_OF_VERSION(linear_integer, 2, .dtypes = TN_DTYPES(TN_I8, TN_U8),
                      PRODUCT(.scales = 2, .zero_points = 4, .bias = 6));
