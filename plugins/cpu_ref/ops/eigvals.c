/* eigvals: w = the n roots of det(x - lambda I) for each matrix of a batch, by LAPACK's geev in double. A
 * matrix that is not finite, or does not converge, gets NaN. */
#include <lapacke.h>
#include <stdatomic.h>

#include <tenon/kernel/eigvals.h>

#include "../engine/blas.h"
#include "../engine/ref.h"

/* LAPACK indexes a matrix with 32 bits. */
enum { MAX_ORDER = 46340 };

enum { LINE_DOUBLES = 8 }; /* In a cache line. */

typedef struct eigvals_plan {
    lapack_int n, work_length;
    int64_t matrices, workers;
    int64_t doubles_per_worker;
} eigvals_plan;

typedef struct job {
    const tn_call *call;
    _Atomic int64_t next_matrix;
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

/* The best length of geev's work array, in elements. geev gives it when called with a length of -1. */
static lapack_int best_work_length(bool is_complex, lapack_int n) {
    if (n == 0)
        return 0;
    double answer[2] = {0};
    double unused[2];
    geev(is_complex, n, unused, unused, unused, answer, -1);
    return (lapack_int)answer[0];
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    int64_t n = x->shape[x->rank - 1];
    if (n > MAX_ORDER)
        return tn_fail(call->host, TN_UNSUPPORTED, "n is %lld, and LAPACK's limit is %d", (long long)n,
                       MAX_ORDER);

    eigvals_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    plan->n = (lapack_int)n;
    plan->work_length = best_work_length(tn_dtype_is_complex(x->dtype), plan->n);
    plan->matrices = count_within(x, 0, x->rank - 2);
    plan->workers = blas_workers(call->host, plan->matrices);

    /* The matrix and geev's work array, and 2 n each for the eigenvalues and the real work array. */
    int64_t doubles = part_count(x->dtype) * (n * n + plan->work_length) + 4 * n;
    /* Whole cache lines: some BLAS kernels round differently at another alignment. */
    plan->doubles_per_worker = (doubles + LINE_DOUBLES) / LINE_DOUBLES * LINE_DOUBLES;
    prepared->workspace_size = (uint64_t)(plan->workers * plan->doubles_per_worker) * sizeof(double);
    return TN_OK;
}

/* Copies a matrix into column-major order. Returns false for NaN or infinity, with which geev can corrupt the
 * heap. */
static bool load_finite(const tn_tensor *x, int64_t matrix, int64_t n, double *a) {
    const char *first = (const char *)x->data + offset_within(x, 0, x->rank - 2, matrix);
    for (int64_t column = 0; column < n; column++)
        for (int64_t row = 0; row < n; row++) {
            const char *entry =
                first + offset_along(x, x->rank - 2, row) + offset_along(x, x->rank - 1, column);
            for (int part = 0; part < part_count(x->dtype); part++) {
                double value = load_part(entry, x->dtype, part);
                if (!isfinite(value))
                    return false;
                *a++ = value;
            }
        }
    return true;
}

static void store_complex(const tn_tensor *w, int64_t position, double re, double im) {
    store_part(element(w, position), w->dtype, 0, re);
    store_part(element(w, position), w->dtype, 1, im);
}

/* Returns the matrix's `info`. */
static int32_t solve(const tn_call *call, int64_t matrix, double *memory) {
    const eigvals_plan *plan = call->plan;
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *w = call->outputs[0];
    bool is_complex = tn_dtype_is_complex(x->dtype);
    int64_t n = plan->n;

    double *a = memory;
    double *values = a + part_count(x->dtype) * n * n;
    double *real_work = values + 2 * n;
    double *work = real_work + 2 * n;

    int32_t info = TN_EIGVALS_SOLVED;
    if (!load_finite(x, matrix, n, a)) {
        info = TN_EIGVALS_NOT_FINITE;
    } else if (n > 0) {
        lapack_int error = geev(is_complex, plan->n, a, values, real_work, work, plan->work_length);
        if (error)
            info = TN_EIGVALS_NO_CONVERGENCE;
    }

    for (int64_t i = 0; i < n; i++) {
        if (info != TN_EIGVALS_SOLVED)
            store_complex(w, matrix * n + i, NAN, NAN);
        else if (is_complex)
            store_complex(w, matrix * n + i, values[2 * i], values[2 * i + 1]);
        else
            store_complex(w, matrix * n + i, values[i], values[n + i]);
    }
    return info;
}

/* Each task owns one share of the workspace, and takes matrices until none is left. */
static void solve_matrices(void *argument, int64_t task) {
    job *shared = argument;
    const tn_call *call = shared->call;
    const eigvals_plan *plan = call->plan;
    double *memory = (double *)call->workspace + task * plan->doubles_per_worker;

    for (;;) {
        int64_t matrix = atomic_fetch_add_explicit(&shared->next_matrix, 1, memory_order_relaxed);
        if (matrix >= plan->matrices)
            return;

        int32_t info = solve(call, matrix, memory);
        tn_eigvals_note(&shared->first_failure, matrix, info);
        if (call->outputs[1])
            *(int32_t *)element(call->outputs[1], matrix) = info;
    }
}

static tn_status eigvals(const tn_call *call) {
    const eigvals_plan *plan = call->plan;
    job shared = {.call = call, .first_failure = TN_EIGVALS_NO_FAILURE};
    tn_status status = blas_run_tasks(call->host, plan->workers, plan->n, solve_matrices, &shared);
    if (status != TN_OK)
        return status;
    return tn_eigvals_status(call, shared.first_failure);
}

REF_KERNEL(eigvals, .dtypes = TN_DTYPES(TN_F32, TN_F64, TN_COMPLEXES), .prepare = prepare, .run = eigvals);
