/* linear_integer:
 *
 *   y = activation((x - x_zero) (w - w_zero) x_scale w_scale + bias) + residual
 *
 * The gemm engine accumulates in i32. An inner axis that could overflow that is cut into slices. Each slice
 * is a matmul_integer, and the slices' results are added in i64. */
#include "plan.h"

/* So many products of 255 and 255 still fit i32. */
enum { SLICE_DEPTH = 1 << 15 };

static const input_indices optional_inputs = {.scales = 2, .zero_points = 4, .bias = 6};

static int64_t depth_of(const tn_call *call) {
    return call->inputs[1]->shape[0];
}

/* The workspace has the i64 totals, the i32 C of one slice, and then what the gemm needs. */
typedef struct sliced_plan {
    matmul_shape shape;
    plan_pair whole_slice, last_slice;
    int64_t c_offset, gemm_offset;
} sliced_plan;

/* The call that multiplies one slice, into a row-major C. This struct points into itself, and cannot be
 * copied. */
typedef struct slice_call {
    tn_call call;
    tn_tensor x, w, c;
    int64_t x_shape[TN_MAX_RANK], w_shape[2], c_strides[TN_MAX_RANK];
    const tn_tensor *inputs[MAX_OPERANDS], *output;
} slice_call;

static void describe_slice(const tn_call *call, int64_t depth, slice_call *slice) {
    *slice =
        (slice_call){.call = *call, .x = *call->inputs[0], .w = *call->inputs[1], .c = *call->outputs[0]};

    /* x and w get the slice's depth, and C gets dense strides. */
    int64_t stride = 1;
    for (int32_t axis = slice->x.rank - 1; axis >= 0; axis--) {
        slice->x_shape[axis] = slice->x.shape[axis];
        slice->c_strides[axis] = stride;
        stride *= slice->c.shape[axis];
    }
    slice->x_shape[slice->x.rank - 1] = slice->w_shape[0] = depth;
    slice->w_shape[1] = slice->w.shape[1];
    slice->x.shape = slice->x_shape;
    slice->w.shape = slice->w_shape;
    slice->c.dtype = TN_I32;
    slice->c.strides = slice->c_strides;

    for (uint32_t i = 0; i < call->input_count; i++)
        slice->inputs[i] = call->inputs[i];
    slice->inputs[0] = &slice->x;
    slice->inputs[1] = &slice->w;
    slice->output = &slice->c;
    slice->call.inputs = slice->inputs;
    slice->call.outputs = &slice->output;
}

/* Returns the size of the gemm's workspace. No input counts as a constant, so planning cannot fail. */
static int64_t plan_slice(const tn_call *call, int64_t depth, plan_pair *plans) {
    slice_call slice;
    describe_slice(call, depth, &slice);

    tn_prepared without_constants = {.size = sizeof without_constants};
    plan_matmul(&slice.call, &without_constants, (input_indices){.zero_points = optional_inputs.zero_points},
                plans);
    return (int64_t)without_constants.workspace_size;
}

static tn_status prepare_sliced(const tn_call *call, tn_prepared *prepared) {
    sliced_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    plan->shape.indices = optional_inputs;
    read_shape(call, &plan->shape);

    int64_t outputs = tn_tensor_count(call->outputs[0]);
    plan->c_offset = round_up(outputs * (int64_t)sizeof(int64_t), CACHE_LINE);
    plan->gemm_offset = plan->c_offset + round_up(outputs * (int64_t)sizeof(int32_t), CACHE_LINE);

    int64_t last_depth = (depth_of(call) - 1) % SLICE_DEPTH + 1;
    int64_t gemm_bytes = max(plan_slice(call, SLICE_DEPTH, &plan->whole_slice),
                             plan_slice(call, last_depth, &plan->last_slice));
    prepared->workspace_size = (uint64_t)(plan->gemm_offset + gemm_bytes);
    return TN_OK;
}

/* totals += the slice that starts at `first` on the inner axis. */
static void add_slice(const tn_call *call, int64_t first, int64_t *totals) {
    const sliced_plan *plan = call->plan;
    int64_t depth = min(SLICE_DEPTH, depth_of(call) - first);

    slice_call slice;
    describe_slice(call, depth, &slice);
    slice.x.data = (char *)slice.x.data + first * plan->shape.inner.stride[A];
    slice.w.data = (char *)slice.w.data + first * plan->shape.inner.stride[B];
    slice.c.data = (char *)call->workspace + plan->c_offset;
    slice.call.workspace = (char *)call->workspace + plan->gemm_offset;
    slice.call.plan = depth == SLICE_DEPTH ? &plan->whole_slice : &plan->last_slice;
    run_matmul(&slice.call);

    const int32_t *c = slice.c.data;
    for (int64_t i = 0, count = tn_tensor_count(&slice.c); i < count; i++)
        totals[i] += c[i];
}

/* Scales each row into the slices' C, which is free by now, and applies the epilogue. */
static void store_totals(const tn_call *call, const int64_t *totals) {
    const sliced_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    const int64_t rows = position_count(&shape->rows, 0);
    const int64_t columns = shape->columns.length;
    float *scaled = (float *)((char *)call->workspace + plan->c_offset);

    for (int64_t row = 0; row < rows * position_count(&shape->batch, 0); row++) {
        position matrix = advanced_to(start_of(call, shape), &shape->batch, 0, row / rows);
        position place = advanced_to(matrix, &shape->rows, 0, row % rows);

        float row_scale = *(const float *)place.at[A_SCALE];
        for (int64_t column = 0; column < columns; column++) {
            float column_scale =
                *(const float *)(place.at[B_SCALE] + column * shape->columns.stride[B_SCALE]);
            scaled[column] = (float)totals[row * columns + column] * (row_scale * column_scale);
        }

        store_through_epilogue(call, shape, place, (row_view){.data = (char *)scaled}, 1, columns);
    }
}

static tn_status run_sliced(const tn_call *call) {
    int64_t *totals = call->workspace;
    memset(totals, 0, (size_t)tn_tensor_count(call->outputs[0]) * sizeof *totals);

    for (int64_t first = 0; first < depth_of(call); first += SLICE_DEPTH)
        add_slice(call, first, totals);

    store_totals(call, totals);
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    if (depth_of(call) > SLICE_DEPTH)
        return prepare_sliced(call, prepared);

    plan_pair *plans = prepared->allocate_plan(prepared, sizeof *plans);
    if (!plans)
        return out_of_memory(call);
    return plan_matmul(call, prepared, optional_inputs, plans);
}

static tn_status run(const tn_call *call) {
    return depth_of(call) > SLICE_DEPTH ? run_sliced(call) : run_matmul(call);
}

SIMD_KERNEL_OF_VERSION(linear_integer, 3, prepare, run, TN_I8, TN_U8);
