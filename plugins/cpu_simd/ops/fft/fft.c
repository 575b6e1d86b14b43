/* Planning fft, ifft, rfft and irfft. */
#include <stdlib.h>

#include "../../engine/vec.h"
#include "tables.h"

enum {
    MIN_MATRIX = 256,           /* A smaller one would not fill its lanes. */
    MAX_LANE_BYTES = 512 << 10, /* Of one buffer, for a vector of lines. */
    MIN_TASK_POINTS = 1 << 9,   /* In vectors. */
};

/* The first axis is the one whose lines share a vector, so it should not be a short one. */
static void list_lines(const tn_call *call, fft_plan *plan, int64_t lanes) {
    const tn_tensor *x = call->inputs[0], *y = call->outputs[0];
    int32_t own_back = y->rank - 1 - (int32_t)call->params[TN_FFT_AXIS].i;
    tn_loop *lines = &plan->lines;
    for (int32_t back = 0; back < y->rank; back++)
        if (back != own_back)
            tn_loop_add(lines, y->shape[y->rank - 1 - back], tn_broadcast_stride(y, back),
                        tn_broadcast_stride(x, back), 0, 0);
    tn_loop_sort(lines, 1);
    tn_loop_merge(lines);
    for (int32_t other = 1; other < lines->rank; other++) {
        tn_loop_axis first = lines->axes[0];
        if (first.length >= lanes || lines->axes[other].length <= first.length)
            continue;
        lines->axes[0] = lines->axes[other];
        lines->axes[other] = first;
    }
    plan->x_stride = tn_broadcast_stride(x, own_back);
    plan->y_stride = tn_broadcast_stride(y, own_back);
    plan->x_is_complex = tn_dtype_is_complex(x->dtype);
    plan->inputs =
        min(x->shape[call->params[TN_FFT_AXIS].i], plan->kind == REAL_INVERSE ? plan->n / 2 + 1 : plan->n);
    plan->outputs = y->shape[call->params[TN_FFT_AXIS].i];
}

/* Returns the size of the workspace. The threads share out the lines if those are many, and else each line's
 * matrix. */
static uint64_t share_work(fft_plan *plan, int64_t lanes, int64_t threads) {
    int64_t lines = tn_loop_count(&plan->lines, 0), run = plan->lines.axes[0].length;
    double work = (double)plan->size / MIN_TASK_POINTS;
    if (!plan->as_matrix) {
        int64_t groups = lines / run * divide_up(run, lanes);
        plan->tasks = split_for_threads(threads, groups, (double)groups * work);
        plan->buffer_bytes = round_up(2 * (plan->size + 1) * VECTOR_BYTES, 64);
        reserve(&plan->memory, 2 * plan->buffer_bytes);
        return share_memory(&plan->memory, plan->tasks.count, threads);
    }
    work /= (double)lanes;
    bool shares_lines = lines >= 4 * threads || lines % threads == 0 || work < 4;
    int64_t matrix_threads = shares_lines ? 1 : threads;
    plan->tasks = split_for_threads(shares_lines ? threads : 1, lines, (double)lines * work);
    plan->down_tasks = split_for_threads(matrix_threads, divide_up(plan->across.size, lanes), work);
    plan->across_tasks = split_for_threads(matrix_threads, divide_up(plan->down.size, lanes), work);
    plan->lane_buffer_bytes = round_up(2 * max(plan->down.size, plan->across.size) * VECTOR_BYTES, 64);
    reserve(&plan->lane_memory, 2 * plan->lane_buffer_bytes);
    uint64_t lane_bytes = share_memory(&plan->lane_memory,
                                       max(plan->down_tasks.count, plan->across_tasks.count), matrix_threads);
    plan->buffer_bytes = round_up(2 * (plan->size + 1) * (VECTOR_BYTES / lanes), 64);
    reserve(&plan->memory, 2 * plan->buffer_bytes + (int64_t)lane_bytes);
    return share_memory(&plan->memory, plan->tasks.count, threads);
}

static const fft_path *path_of(const tn_call *call, const fft_plan *plan) {
    tn_dtype dtype = call->inputs[0]->dtype;
    return plan->as_matrix ? FOR_DTYPE(fft_as_matrix, dtype) : FOR_DTYPE(fft_in_lanes, dtype);
}

static tn_status make_filter(const tn_call *call, fft_plan *plan) {
    char *workspace = aligned_alloc(64, (size_t)plan->memory.part_bytes);
    if (!workspace)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    path_of(call, plan)->make_filter(call->host, plan, workspace);
    free(workspace);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, fft_kind kind) {
    tn_dtype real_dtype = tn_dtype_real(call->inputs[0]->dtype);
    int64_t lanes = VECTOR_BYTES / tn_dtype_size(real_dtype), n = call->params[TN_FFT_LENGTH].i;
    bool has_pairs = n % 2 == 0 && (kind == REAL_FORWARD || kind == REAL_INVERSE);
    fft_plan draft = {
        .kind = kind, .n = n, .points = has_pairs ? n / 2 : n, .scale = call->params[TN_FFT_SCALE].f};
    draft.size = computed_size(draft.points);
    list_lines(call, &draft, lanes);
    bool fits_lanes = !is_long(&draft) && 2 * draft.size * VECTOR_BYTES <= MAX_LANE_BYTES;
    bool suits_lanes = fits_lanes && 2 * draft.lines.axes[0].length >= lanes;
    draft.as_matrix = draft.size >= MIN_MATRIX && !suits_lanes;
    place_tables(&draft, lanes);
    prepared->workspace_size = share_work(&draft, lanes, call->host->threads(call->host));

    fft_plan *plan = prepared->allocate_plan(
        prepared, sizeof draft + (uint64_t)(2 * draft.table_length * tn_dtype_size(real_dtype)));
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    *plan = draft;
    fill_tables(plan, real_dtype, lanes);
    return plan->size == plan->points ? TN_OK : make_filter(call, plan);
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
