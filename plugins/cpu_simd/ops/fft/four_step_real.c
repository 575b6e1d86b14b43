/* The four-step path: a line at a time, as a row-major matrix of height x width points.
 *
 *     down:   transform the columns, a vector of columns at a time, and store the result transposed
 *     across: transform the columns of that, in place
 *
 * A long line is multiplied by twiddles between the two. For a shorter line, the twiddles are part of the
 * passes across, for the reason that fft.h gives. */
#include "lanes.h"

typedef scomplex number;
enum { NUMBER_LANES = 1 };
#define from_table(entry) (entry)
#define first_lane(value) (value)

ALWAYS_INLINE real scalar_madd(real a, real b, real c) {
    return IF_AVX2(BY_PRECISION(fmaf, fma)(a, b, c), a * b + c);
}

/* This must round exactly as vcomplex_mul does. */
ALWAYS_INLINE number cmul(number a, number b) {
    return (number){scalar_madd(a.re, b.re, -(a.im * b.im)), scalar_madd(a.re, b.im, a.im * b.re)};
}

typedef struct worker {
    const tn_host *host;
    const fft_plan *plan;
    char *lane_workspace;
} worker;

typedef struct matrix_job {
    const worker *self;
    const number *signal;
    number *spectrum;
} matrix_job;

/* Up to a vector of a matrix's columns, from column `left` on. */
static fft_lines columns_of(const number *matrix, int64_t height, int64_t width, int64_t left) {
    return (fft_lines){.elements = tile_at(matrix + left, sizeof(number), width * (int64_t)sizeof(number)),
                       .count = min(LANES, width - left),
                       .length = height};
}

/* Returns the columns' spectra, which lie in `memory`. */
static vcomplex *transform_columns(const fft_plan *plan, const fft_passes *passes,
                                   const vcomplex *lane_twiddles, fft_lines columns, char *memory) {
    vcomplex *spectra = (vcomplex *)(memory + plan->lane_buffer_bytes);
    load_lines(memory, LANES, passes->size, columns);
    transform_lanes(plan, passes, lane_twiddles, spectra, (const vcomplex *)memory);
    return spectra;
}

/* Multiplies point k of a long line's column c by exp(-2 pi i k c / size), for a vector of columns from
 * `left` on. */
static void apply_column_twiddles(const fft_plan *plan, vcomplex *spectra, int64_t left) {
    const int64_t height = plan->down.size;
    const vcomplex *in_block =
        (const vcomplex *)table_at(plan, plan->lane_twiddles) + left % TWIDDLE_BLOCK / LANES * height;
    const scomplex *of_block = table_at(plan, plan->block_twiddles + left / TWIDDLE_BLOCK * height);

    for (int64_t k = 1; k < height; k++)
        spectra[k] = vcomplex_mul(spectra[k], vcomplex_mul(in_block[k], vcomplex_splat(of_block[k])));
}

static void transform_down(void *argument, int64_t task, int32_t worker_index) {
    const matrix_job *job = argument;
    const fft_plan *plan = job->self->plan;
    const int64_t height = plan->down.size;
    const int64_t width = plan->across.size;
    char *memory = memory_of_task(&plan->lane_memory, job->self->lane_workspace, task, worker_index);

    for (piece_range vectors = pieces_of_task(plan->down_tasks, task); vectors.first < vectors.end;
         vectors.first++) {
        fft_lines lines = columns_of(job->signal, height, width, vectors.first * LANES);
        vcomplex *spectra = transform_columns(plan, &plan->down, NULL, lines, memory);
        if (is_long(plan))
            apply_column_twiddles(plan, spectra, vectors.first * LANES);

        /* Store each column as a row. */
        lines.elements = tile_at(job->spectrum + vectors.first * LANES * height,
                                 height * (int64_t)sizeof(number), sizeof(number));
        store_lines(spectra, LANES, lines);
    }
}

static void transform_across(void *argument, int64_t task, int32_t worker_index) {
    const matrix_job *job = argument;
    const fft_plan *plan = job->self->plan;
    char *memory = memory_of_task(&plan->lane_memory, job->self->lane_workspace, task, worker_index);

    for (piece_range vectors = pieces_of_task(plan->across_tasks, task); vectors.first < vectors.end;
         vectors.first++) {
        fft_lines lines =
            columns_of(job->spectrum, plan->across.size, plan->down.size, vectors.first * LANES);
        const vcomplex *twiddles = NULL;
        if (!is_long(plan))
            twiddles = (const vcomplex *)table_at(plan, plan->lane_twiddles) +
                       vectors.first * (plan->across.size - 1);
        store_lines(transform_columns(plan, &plan->across, twiddles, lines, memory), LANES, lines);
    }
}

static void transform(const worker *self, number *spectrum, const number *signal) {
    matrix_job job = {.self = self, .signal = signal, .spectrum = spectrum};
    run_tasks(self->host, self->plan->down_tasks.count, transform_down, &job);
    run_tasks(self->host, self->plan->across_tasks.count, transform_across, &job);
}

#include "steps.h"

static worker worker_in(const tn_host *host, const fft_plan *plan, char *memory) {
    return (worker){.host = host, .plan = plan, .lane_workspace = memory + 2 * plan->buffer_bytes};
}

static void make_filter(const tn_host *host, fft_plan *plan, char *workspace) {
    worker self = worker_in(host, plan, workspace);
    transform_filter(&self, (scomplex *)plan->tables + plan->filter, (number *)workspace,
                     (number *)(workspace + plan->buffer_bytes));
}

static void run_task(void *argument, int64_t task, int32_t worker_index) {
    const tn_call *call = argument;
    const fft_plan *plan = call->plan;
    char *memory = memory_of_task(&plan->memory, call->workspace, task, worker_index);
    worker self = worker_in(call->host, plan, memory);
    for (piece_range lines = pieces_of_task(plan->tasks, task); lines.first < lines.end; lines.first++)
        transform_lines(&self, call, lines.first, 1, memory);
}

const fft_path PER_REAL(fft_four_step) = {.make_filter = make_filter, .run_task = run_task};
