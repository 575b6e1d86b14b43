/* linear_blocked: the general path, with a B from blocked_forms.h. Where the call allows it, all of x is
 * first quantised to 8 bits, into the workspace. The kernel depends on the weights alone, so a row's result
 * does not depend on the other rows. */
#include "../../engine/converted.h"
#include "blocked_forms.h"
#include "plan.h"

static const input_indices optional_inputs = {.bias = 4, .multiplier = 6};

/* Up to so many rows, dequantising B for each few of them beats storing it for the tiles. */
enum { MAX_GEMV_M = 8 };

typedef struct blocked_plan {
    matmul_plan product;
    blocked_forms forms;
    bool quantizes_x;
    int64_t groups_offset;
    task_split quantizing;
} blocked_plan;

typedef struct blocked_job {
    matmul_job product;
    blocked_weights weights;
    row_view groups; /* The quantised x. */
} blocked_job;

/* ---- Running ---- */

static void quantize_row(UNUSED const blocked_job *job, UNUSED int64_t row) {
#ifdef __AVX2__
    enum { CHUNK = 16 * GROUP_SIZE };
    const matmul_shape *shape = job->product.shape;
    const int64_t bits = job->product.call->params[TN_BLOCKED_BITS].i;
    quantized_group *groups = (quantized_group *)from_row(job->groups, row).data;
    tile x = tile_at(advanced_to(job->product.start, &shape->rows, 0, row).at[A], 0, shape->inner.stride[A]);

    if (has_rows_of(typed(x, shape->dtypes[A]), TN_F32, shape->inner.length)) {
        quantize_groups(groups, (const float *)x.data, shape->inner.length, bits);
        return;
    }

    for (int64_t done = 0; done < shape->inner.length; done += CHUNK) {
        float values[CHUNK];
        int64_t count = min(shape->inner.length - done, CHUNK);
        tile_convert(typed_rows((row_view){.data = (char *)values}, TN_F32),
                     typed(tile_from(x, 0, done), shape->dtypes[A]), 1, count);
        quantize_groups(groups + done / GROUP_SIZE, values, count, bits);
    }
#endif
}

static void quantize_task(void *argument, int64_t task, UNUSED int32_t worker) {
    const blocked_job *job = argument;
    const blocked_plan *plan = job->product.call->plan;
    for (piece_range rows = pieces_of_task(plan->quantizing, task); rows.first < rows.end; rows.first++)
        quantize_row(job, rows.first);
}

static row_view quantized_rows(const void *state, const gemm_block *band, UNUSED char *buffer) {
    const blocked_job *job = state;
    row_view rows = from_row(job->groups, band->m0);
    rows.data += band->k0 * (int64_t)sizeof(quantized_group);
    return rows;
}

static b_view pack_b(const void *state, const gemm_block *block, char *buffer) {
    const blocked_job *job = state;
    b_view b = {.blocked = {.weights = &job->weights, .n0 = block->n0, .k0 = block->k0}};
    return buffer ? job->product.shape->kernel->packers.dequantize_b(b, block->kc, block->nc, buffer) : b;
}

static void multiply(const tn_call *call) {
    const blocked_plan *plan = call->plan;
    const gemm_plan *gemm = &plan->product.general.gemm;
    blocked_job job;
    gemm_callbacks callbacks = general_callbacks(call, &job.product);
    job.weights = blocked_weights_of(call, &plan->forms);
    callbacks.pack_b = pack_b;

    if (plan->quantizes_x) {
        job.groups = (row_view){.data = (char *)call->workspace + plan->groups_offset,
                                .stride = gemm->problem.k * (int64_t)sizeof(quantized_group)};
        run_tasks(call->host, plan->quantizing.count, quantize_task, &job);
        callbacks.pack_a = quantized_rows;
    }
    gemm_run(call->host, gemm, &callbacks, call->workspace);
}

static tn_status run(const tn_call *call) {
    ((const matmul_plan *)call->plan)->run(call);
    return TN_OK;
}

/* ---- Planning ---- */

/* A group of x must lie within one block, and the zero points must be integers. */
static bool can_quantize_x(const tn_call *call) {
    const tn_tensor *zero_points = call->inputs[BLOCKED_ZERO_POINTS];
    bool suits_weights =
        call->params[TN_BLOCKED_BLOCK_SIZE].i >= GROUP_SIZE && (!zero_points || zero_points->dtype == TN_U8);
    return IF_AVX2(true, false) && call->params[TN_BLOCKED_QUANTIZE_X].i && suits_weights;
}

static const gemm_kernel *choose_kernel(const tn_call *call) {
    bool has_4_bits = call->params[TN_BLOCKED_BITS].i == 4;
#ifdef __AVX2__
    if (can_quantize_x(call) && uses_vnni(call))
        return has_4_bits ? &PER_ISA(gemm_q4_vnni) : &PER_ISA(gemm_q8_vnni);
    if (can_quantize_x(call))
        return has_4_bits ? &PER_ISA(gemm_q4_pmaddubsw) : &PER_ISA(gemm_q8_pmaddubsw);
#endif
    return has_4_bits ? &PER_ISA(gemm_q4_f32) : &PER_ISA(gemm_q8_f32);
}

/* The shape is that of a linear call whose w is [K, N]. */
static void read_blocked_shape(const tn_call *call, matmul_shape *shape) {
    const tn_tensor *x = call->inputs[0];
    const int64_t lengths[] = {x->shape[x->rank - 1], call->inputs[BLOCKED_CODES]->shape[0]};
    tn_tensor matrix = tn_tensor_of(NULL, x->dtype, 2, lengths);
    matrix.strides = (const int64_t[]){0, 0};

    const tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, call->inputs, call->input_count * sizeof(const tn_tensor *));
    inputs[BLOCKED_CODES] = &matrix;
    tn_call as_linear = *call;
    as_linear.inputs = inputs;

    shape->indices = optional_inputs;
    read_shape(&as_linear, shape);
    shape->kernel = choose_kernel(call);
}

static void plan_quantizing(const tn_call *call, tn_prepared *prepared, blocked_plan *plan) {
    enum { GROUPS_PER_TASK = 256 }; /* So many repay waking a thread. */
    const gemm_problem *problem = &plan->product.general.gemm.problem;
    int64_t groups = problem->m * problem->k;
    plan->quantizing = split_tasks(call->host, problem->m, (double)groups / GROUPS_PER_TASK);
    plan->groups_offset = (int64_t)prepared->workspace_size;
    prepared->workspace_size += (uint64_t)round_up(groups * (int64_t)sizeof(quantized_group), CACHE_LINE);
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    blocked_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    matmul_plan *product = &plan->product;
    read_blocked_shape(call, &product->shape);
    if (product->shape.inner.length == 0) {
        prepare_without_depth(product);
        return TN_OK;
    }

    fold_batch(&product->shape, true);
    product->has_weights = true;
    product->run = multiply;
    plan->quantizes_x = can_quantize_x(call);

    bool is_gemv = !plan->quantizes_x && position_count(&product->shape.rows, 0) <= MAX_GEMV_M;
    gemm_problem problem = general_problem(product, is_gemv ? GEMV_ROW_MAJOR : GEMM_TILED);
    problem.buffers_a &= !plan->quantizes_x;
    prepared->workspace_size =
        (uint64_t)gemm_prepare(&product->general.gemm, &problem, call->host->threads(call->host));

    if (plan->quantizes_x)
        plan_quantizing(call, prepared, plan);
    return plan_blocked_forms(call, prepared, &plan->forms);
}

SIMD_KERNEL(linear_blocked, prepare, run, TN_F16, TN_BF16, TN_F32);
