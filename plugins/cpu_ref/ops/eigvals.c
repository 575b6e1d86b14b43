/* eigvals, by LAPACK's geev in double precision. */
#include <lapacke.h>

#include <tenon/kernel/eigvals.h>

#include "../engine/blas.h"
#include "../engine/ref.h"

/* LAPACK indexes a matrix with 32 bits. */
enum { MAX_ORDER = 46340 };

typedef struct plan {
    lapack_int n, work_length;
    int64_t matrices, workers;
    int64_t doubles_per_worker;
} plan;

typedef struct job {
    const tn_call *call;
    int64_t next_matrix;
    uint64_t first_failure;
} job;

/* `w` gets n real parts and then n imaginary ones for real input, and n pairs for complex input. */
static lapack_int geev(bool is_complex, lapack_int n, double *a, double *w, double *real_work, double *work,
                       lapack_int work_length) {
    if (!is_complex)
        return LAPACKE_dgeev_work(LAPACK_COL_MAJOR, 'N', 'N', n, a, n, w, w + n, NULL, 1, NULL, 1, work,
                                  work_length);
    return LAPACKE_zgeev_work(LAPACK_COL_MAJOR, 'N', 'N', n, (lapack_complex_double *)a, n,
                              (lapack_complex_double *)w, NULL, 1, NULL, 1, (lapack_complex_double *)work,
                              work_length, real_work);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    int64_t n = x->shape[x->rank - 1], parts = part_count(x->dtype);
    if (n > MAX_ORDER)
        return tn_fail(call->host, TN_UNSUPPORTED, "n is %lld, and LAPACK's limit is %d", (long long)n,
                       MAX_ORDER);
    plan *made = prepared->allocate_plan(prepared, sizeof *made);
    if (!made)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    double wanted[2] = {0}, unused[2];
    if (n > 0)
        geev(parts == 2, (lapack_int)n, unused, unused, unused, wanted, -1);
    made->n = (lapack_int)n;
    made->work_length = (lapack_int)wanted[0];
    made->matrices = count_within(x, 0, x->rank - 2);
    made->workers = blas_workers(call->host, made->matrices);
    /* Whole cache lines: some BLAS kernels round differently at another alignment. */
    made->doubles_per_worker = (parts * (n * n + made->work_length) + 4 * n + 8) / 8 * 8;
    prepared->workspace_size = (uint64_t)(made->workers * made->doubles_per_worker) * sizeof(double);
    return TN_OK;
}

/* Copies a matrix into column-major order. Infinity would make geev corrupt the heap, so it is found here. */
static bool load_finite(const tn_tensor *x, int64_t matrix, int64_t n, double *a) {
    const char *first = (const char *)x->data + offset_within(x, 0, x->rank - 2, matrix);
    for (int64_t column = 0; column < n; column++)
        for (int64_t row = 0; row < n; row++)
            for (int part = 0; part < part_count(x->dtype); part++) {
                *a = load_part(first + offset_along(x, x->rank - 2, row) +
                                   offset_along(x, x->rank - 1, column),
                               x->dtype, part);
                if (!isfinite(*a++))
                    return false;
            }
    return true;
}

static int32_t solve(const tn_call *call, int64_t matrix, double *memory) {
    const plan *how = call->plan;
    const tn_tensor *x = call->inputs[0], *w = call->outputs[0];
    bool is_complex = tn_dtype_is_complex(x->dtype);
    int64_t n = how->n;
    double *a = memory, *values = a + part_count(x->dtype) * n * n, *real_work = values + 2 * n,
           *work = real_work + 2 * n;

    int32_t info = TN_EIGVALS_SOLVED;
    if (!load_finite(x, matrix, n, a))
        info = TN_EIGVALS_NOT_FINITE;
    else if (n > 0 && geev(is_complex, how->n, a, values, real_work, work, how->work_length) != 0)
        info = TN_EIGVALS_NO_CONVERGENCE;
    for (int64_t i = 0; i < n; i++)
        for (int part = 0; part < 2; part++)
            store_part(element(w, matrix * n + i), w->dtype, part,
                       info != TN_EIGVALS_SOLVED ? NAN : values[is_complex ? 2 * i + part : part * n + i]);
    return info;
}

/* Each task owns one share of the workspace, and takes matrices until none is left. */
static void solve_matrices(void *argument, int64_t task) {
    job *shared = argument;
    const tn_call *call = shared->call;
    const plan *how = call->plan;
    double *memory = (double *)call->workspace + task * how->doubles_per_worker;
    int64_t matrix;
    while ((matrix = __atomic_fetch_add(&shared->next_matrix, 1, __ATOMIC_RELAXED)) < how->matrices) {
        int32_t info = solve(call, matrix, memory);
        tn_eigvals_note(&shared->first_failure, matrix, info);
        if (call->outputs[1])
            *(int32_t *)element(call->outputs[1], matrix) = info;
    }
}

static tn_status eigvals(const tn_call *call) {
    const plan *how = call->plan;
    job shared = {.call = call, .first_failure = TN_EIGVALS_NO_FAILURE};
    tn_status status = blas_run_tasks(call->host, how->workers, how->n, solve_matrices, &shared);
    return status != TN_OK ? status : tn_eigvals_status(call, shared.first_failure);
}

REF_KERNEL(eigvals, .dtypes = TN_DTYPES(TN_F32, TN_F64, TN_COMPLEXES), .prepare = prepare, .run = eigvals);
