/* linear_integer. The product engine sums in i32. So an inner axis that is too long for that is cut into
 * slices, each of which is a matmul_integer, and their results are added in i64. */
#include "plan.h"

/* So many products of 255 and 255 still fit i32. */
enum { SLICE_DEPTH = 1 << 15 };

static const further_inputs layer_inputs = {.scales = 2, .zero_points = 4, .bias = 6};

static int64_t depth_of(const tn_call *call) {
    return call->inputs[1]->shape[0];
}

/* The workspace has the i64 totals, the i32 sums of one slice, and then what the engine needs. */
typedef struct sliced_plan {
    matmul_shape shape;
    plan_pair whole_slice, last_slice;
    int64_t sums_offset, engine_offset;
} sliced_plan;

/* The product of one slice, into row-major i32 sums. It points into itself. */
typedef struct slice_call {
    tn_call call;
    tn_tensor x, w, sums;
    int64_t x_shape[TN_MAX_RANK], w_shape[2], sums_strides[TN_MAX_RANK];
    const tn_tensor *inputs[MAX_OPERANDS], *output;
} slice_call;

static void describe_slice(const tn_call *call, int64_t depth, slice_call *slice) {
    *slice =
        (slice_call){.call = *call, .x = *call->inputs[0], .w = *call->inputs[1], .sums = *call->outputs[0]};
    int64_t stride = 1;
    for (int32_t axis = slice->x.rank - 1; axis >= 0; axis--) {
        slice->x_shape[axis] = slice->x.shape[axis];
        slice->sums_strides[axis] = stride;
        stride *= slice->sums.shape[axis];
    }
    slice->x_shape[slice->x.rank - 1] = slice->w_shape[0] = depth;
    slice->w_shape[1] = slice->w.shape[1];
    slice->x.shape = slice->x_shape;
    slice->w.shape = slice->w_shape;
    slice->sums.dtype = TN_I32;
    slice->sums.strides = slice->sums_strides;

    for (uint32_t i = 0; i < call->input_count; i++)
        slice->inputs[i] = call->inputs[i];
    slice->inputs[0] = &slice->x;
    slice->inputs[1] = &slice->w;
    slice->output = &slice->sums;
    slice->call.inputs = slice->inputs;
    slice->call.outputs = &slice->output;
}

/* Returns the size of the engine's workspace. No input counts as a constant, so planning cannot fail. */
static int64_t plan_slice(const tn_call *call, int64_t depth, plan_pair *plans) {
    slice_call slice;
    describe_slice(call, depth, &slice);
    tn_prepared without_constants = {.size = sizeof without_constants};
    plan_matmul(&slice.call, &without_constants, (further_inputs){.zero_points = layer_inputs.zero_points},
                plans);
    return (int64_t)without_constants.workspace_size;
}

static tn_status prepare_sliced(const tn_call *call, tn_prepared *prepared) {
    sliced_plan *NEW_PLAN(plan, call, prepared);
    plan->shape.further = layer_inputs;
    read_shape(call, &plan->shape);

    int64_t outputs = tn_tensor_count(call->outputs[0]);
    plan->sums_offset = round_up(outputs * (int64_t)sizeof(int64_t), 64);
    plan->engine_offset = plan->sums_offset + round_up(outputs * (int64_t)sizeof(int32_t), 64);
    int64_t last_depth = (depth_of(call) - 1) % SLICE_DEPTH + 1;
    int64_t engine_bytes = max(plan_slice(call, SLICE_DEPTH, &plan->whole_slice),
                               plan_slice(call, last_depth, &plan->last_slice));
    prepared->workspace_size = (uint64_t)(plan->engine_offset + engine_bytes);
    return TN_OK;
}

static void add_slice(const tn_call *call, int64_t first, int64_t *totals) {
    const sliced_plan *plan = call->plan;
    int64_t depth = min(SLICE_DEPTH, depth_of(call) - first);
    slice_call slice;
    describe_slice(call, depth, &slice);
    slice.x.data = (char *)slice.x.data + first * plan->shape.inner.stride[LEFT];
    slice.w.data = (char *)slice.w.data + first * plan->shape.inner.stride[RIGHT];
    slice.sums.data = (char *)call->workspace + plan->sums_offset;
    slice.call.workspace = (char *)call->workspace + plan->engine_offset;
    slice.call.plan = depth == SLICE_DEPTH ? &plan->whole_slice : &plan->last_slice;
    run_matmul(&slice.call);

    const int32_t *sums = slice.sums.data;
    for (int64_t i = 0, count = tn_tensor_count(&slice.sums); i < count; i++)
        totals[i] += sums[i];
}

static void store_totals(const tn_call *call, const int64_t *totals) {
    const sliced_plan *plan = call->plan;
    const matmul_shape *shape = &plan->shape;
    const int64_t rows = place_count(&shape->rows, 0), columns = shape->columns.length;
    float *scaled = (float *)((char *)call->workspace + plan->sums_offset);
    for (int64_t row = 0; row < rows * place_count(&shape->batch, 0); row++) {
        position matrix = moved_in(start_of(call, shape), &shape->batch, 0, row / rows);
        position place = moved_in(matrix, &shape->rows, 0, row % rows);
        float row_scale = *(const float *)place.at[LEFT_SCALE];
        for (int64_t column = 0; column < columns; column++) {
            float column_scale =
                *(const float *)(place.at[RIGHT_SCALE] + column * shape->columns.stride[RIGHT_SCALE]);
            scaled[column] = (float)totals[row * columns + column] * (row_scale * column_scale);
        }
        store_layer_rows(call, shape, place, (row_view){.data = (char *)scaled}, 1, columns);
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
    plan_pair *NEW_PLAN(plans, call, prepared);
    return plan_matmul(call, prepared, layer_inputs, plans);
}

static tn_status run(const tn_call *call) {
    return depth_of(call) > SLICE_DEPTH ? run_sliced(call) : run_matmul(call);
}

SIMD_KERNEL_OF_VERSION(linear_integer, 2, prepare, run, TN_I8, TN_U8);
