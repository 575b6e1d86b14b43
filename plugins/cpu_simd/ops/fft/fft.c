/* fft, ifft, rfft and irfft: chooses the path, and shares the work among tasks. fft.h outlines the
 * algorithm. */
#include <stdlib.h>

#include "../../engine/vec.h"
#include "tables.h"

enum {
    MIN_FOUR_STEP_SIZE = 256,   /* A smaller matrix would not fill the lanes. */
    MAX_LANE_BYTES = 512 << 10, /* The batched path's buffer for a vector of lines. */
    MIN_TASK_POINTS = 1 << 9,   /* In vectors of points. */
    MIN_LINES_PER_THREAD = 4,   /* With this many, sharing the lines is even enough. */
    MIN_MATRIX_TASKS = 4,       /* A matrix with work for fewer tasks is not shared. */
};

/* Lists the axes other than the transformed axis. The lines of axis 0 share a vector. */
static void list_lines(const tn_call *call, fft_plan *plan, int64_t lanes) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    int32_t axis_back = y->rank - 1 - (int32_t)call->params[TN_FFT_AXIS].i;
    tn_loop *lines = &plan->lines;
    for (int32_t back = 0; back < y->rank; back++)
        if (back != axis_back)
            tn_loop_add(lines, y->shape[y->rank - 1 - back], tn_broadcast_stride(y, back),
                        tn_broadcast_stride(x, back), 0, 0);
    tn_loop_sort(lines, 1);
    tn_loop_merge(lines);
    swap_in_longer_axis(lines, 0, lanes);

    plan->x_stride = tn_broadcast_stride(x, axis_back);
    plan->y_stride = tn_broadcast_stride(y, axis_back);
    plan->x_is_complex = tn_dtype_is_complex(x->dtype);

    int64_t max_inputs = plan->kind == REAL_INVERSE ? plan->n / 2 + 1 : plan->n;
    plan->inputs = min(x->shape[call->params[TN_FFT_AXIS].i], max_inputs);
    plan->outputs = y->shape[call->params[TN_FFT_AXIS].i];
}

/* The work of a transform, where 1 repays a task. */
static double transform_work(const fft_plan *plan) {
    return (double)plan->size / MIN_TASK_POINTS;
}

/* The threads share vectors of lines. Returns the workspace's size in bytes. */
static uint64_t share_batched(fft_plan *plan, int64_t lanes, int64_t threads) {
    int64_t run = plan->lines.axes[0].length;
    int64_t groups = tn_loop_count(&plan->lines, 0) / run * divide_up(run, lanes);
    plan->tasks = split_for_threads(threads, groups, (double)groups * transform_work(plan));

    plan->buffer_bytes = round_up(2 * (plan->size + 1) * VECTOR_BYTES, CACHE_LINE);
    reserve(&plan->memory, 2 * plan->buffer_bytes);
    return share_memory(&plan->memory, plan->tasks.count, threads);
}

/* The threads share the lines if those divide well, and otherwise each line's matrix. Returns the workspace's
 * size in bytes. */
static uint64_t share_four_step(fft_plan *plan, int64_t lanes, int64_t threads) {
    int64_t lines = tn_loop_count(&plan->lines, 0);
    double work = transform_work(plan) / (double)lanes;
    bool shares_lines =
        lines >= MIN_LINES_PER_THREAD * threads || lines % threads == 0 || work < MIN_MATRIX_TASKS;
    int64_t matrix_threads = shares_lines ? 1 : threads;
    plan->tasks = split_for_threads(shares_lines ? threads : 1, lines, (double)lines * work);
    plan->down_tasks = split_for_threads(matrix_threads, divide_up(plan->across.size, lanes), work);
    plan->across_tasks = split_for_threads(matrix_threads, divide_up(plan->down.size, lanes), work);

    /* A line's memory has two buffers for the line, and then the lane memory of its matrix's tasks. */
    plan->lane_buffer_bytes =
        round_up(2 * max(plan->down.size, plan->across.size) * VECTOR_BYTES, CACHE_LINE);
    reserve(&plan->lane_memory, 2 * plan->lane_buffer_bytes);
    uint64_t lane_bytes = share_memory(&plan->lane_memory,
                                       max(plan->down_tasks.count, plan->across_tasks.count), matrix_threads);
    plan->buffer_bytes = round_up(2 * (plan->size + 1) * (VECTOR_BYTES / lanes), CACHE_LINE);
    reserve(&plan->memory, 2 * plan->buffer_bytes + (int64_t)lane_bytes);
    return share_memory(&plan->memory, plan->tasks.count, threads);
}

static const fft_path *path_of(const tn_call *call, const fft_plan *plan) {
    tn_dtype dtype = call->inputs[0]->dtype;
    return plan->is_four_step ? FOR_DTYPE(fft_four_step, dtype) : FOR_DTYPE(fft_batched, dtype);
}

static tn_status make_filter(const tn_call *call, fft_plan *plan) {
    char *workspace = aligned_alloc(CACHE_LINE, (size_t)plan->memory.part_bytes);
    if (!workspace)
        return out_of_memory(call);

    path_of(call, plan)->make_filter(call->host, plan, workspace);
    free(workspace);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, fft_kind kind) {
    tn_dtype real_dtype = tn_dtype_real(call->inputs[0]->dtype);
    int64_t lanes = VECTOR_BYTES / tn_dtype_size(real_dtype);
    int64_t n = call->params[TN_FFT_LENGTH].i;

    /* The plan's size depends on its tables, so it is drafted on the stack first. */
    bool has_pairs = n % 2 == 0 && (kind == REAL_FORWARD || kind == REAL_INVERSE);
    fft_plan draft = {
        .kind = kind, .n = n, .points = has_pairs ? n / 2 : n, .scale = call->params[TN_FFT_SCALE].f};
    draft.size = transform_size(draft.points);
    list_lines(call, &draft, lanes);

    /* The batched path needs enough lines to fill half the lanes. */
    bool fits_lanes = !is_long(&draft) && 2 * draft.size * VECTOR_BYTES <= MAX_LANE_BYTES;
    bool suits_lanes = fits_lanes && 2 * draft.lines.axes[0].length >= lanes;
    draft.is_four_step = draft.size >= MIN_FOUR_STEP_SIZE && !suits_lanes;
    place_tables(&draft, lanes);

    int64_t threads = call->host->threads(call->host);
    prepared->workspace_size =
        draft.is_four_step ? share_four_step(&draft, lanes, threads) : share_batched(&draft, lanes, threads);

    fft_plan *plan = prepared->allocate_plan(
        prepared, sizeof draft + (uint64_t)(2 * draft.table_length * tn_dtype_size(real_dtype)));
    if (!plan)
        return out_of_memory(call);

    *plan = draft;
    fill_tables(plan, real_dtype, lanes);
    return uses_bluestein(plan) ? make_filter(call, plan) : TN_OK;
}

#define PREPARE(name, kind)                                                                                  \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        return prepare(call, prepared, kind);                                                                \
    }
PREPARE(fft, COMPLEX_FORWARD)
PREPARE(ifft, COMPLEX_INVERSE)
PREPARE(rfft, REAL_FORWARD)
PREPARE(irfft, REAL_INVERSE)

static tn_status run(const tn_call *call) {
    const fft_plan *plan = call->plan;
    run_tasks(call->host, plan->tasks.count, path_of(call, plan)->run_task, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(fft, prepare_fft, run, TN_F32, TN_F64, TN_COMPLEXES);
SIMD_KERNEL(ifft, prepare_ifft, run, TN_F32, TN_F64, TN_COMPLEXES);
SIMD_KERNEL(rfft, prepare_rfft, run, TN_F32, TN_F64);
SIMD_KERNEL(irfft, prepare_irfft, run, TN_COMPLEXES);
