/* softmax and layer_normalization, on dense blocks of rows:
 *
 * softmax:             y = exp(x - max(x)) / sum(exp(x - max(x)))
 * layer_normalization: y = (x - mean(x)) / sqrt(variance(x) + epsilon) * scale + bias
 *
 * Rows with values that oneDNN gets wrong are corrected afterwards. */
#include <math.h>

#include <tenon/kernel/loop.h>

#include "../engine/blocks.h"
#include "../engine/epilogue.h"

enum { X, SCALE, BIAS, RESIDUAL };
enum { TYPICAL_BLOCK_FLOATS = 1 << 15 };

/* Below this, expf gives less than the smallest normal f32. */
enum { MIN_EXP_ARGUMENT = -88 };

typedef struct rows_plan {
    block_plan blocks;
    tn_loop starts;   /* Where each row starts, in y and in x. */
    tn_loop_axis row; /* Along a row, in y and in x. */
    memory_desc block;
    bool is_softmax;
} rows_plan;

static dnnl_status_t describe(primitive_setup setup, const void *untyped, dnnl_primitive_desc_t *descriptor) {
    const tn_call *call = untyped;
    const rows_plan *plan = call->plan;
    if (plan->is_softmax)
        return compat_softmax(setup, &plan->block, descriptor);
    return compat_layer_normalization(setup, &plan->block, (float)call->params[TN_NORMALIZATION_EPSILON].f,
                                      call->inputs[BIAS], descriptor);
}

/* A row is the axes from `first` up to `end`. Returns false if those axes do not merge into one. */
static bool find_rows(const tn_call *call, int64_t first, int64_t end, rows_plan *plan) {
    const tn_tensor *x = call->inputs[X];
    const tn_tensor *y = call->outputs[0];
    tn_loop row = {0};
    for (int32_t back = 0; back < y->rank; back++) {
        int32_t axis = y->rank - 1 - back;
        tn_loop *loop = axis >= first && axis < end ? &row : &plan->starts;
        tn_loop_add(loop, y->shape[axis], tn_broadcast_stride(y, back), tn_broadcast_stride(x, back), 0, 0);
    }

    tn_loop_merge(&row);
    tn_loop_merge(&plan->starts);
    plan->row = row.axes[0];
    return row.rank <= 1;
}

/* Whether a scale or a bias is absent, or one contiguous row. */
static bool is_plain_row(const tn_tensor *tensor, const tn_tensor *x, int64_t first_axis) {
    int64_t stride = sizeof(float);
    for (int32_t back = 0; tensor && back < x->rank; back++) {
        int32_t axis = x->rank - 1 - back;
        bool varies = axis >= first_axis && x->shape[axis] > 1;
        if (tn_broadcast_stride(tensor, back) != (varies ? stride : 0))
            return false;
        stride *= x->shape[axis];
    }
    return true;
}

static tn_status check_normalization(const tn_call *call) {
    for (uint32_t i = 1; i < call->output_count; i++)
        if (call->outputs[i])
            return tn_fail(call->host, TN_UNSUPPORTED, "it gives only the output y");
    if (call->inputs[RESIDUAL])
        return tn_fail(call->host, TN_UNSUPPORTED, "oneDNN's normalisation takes no residual");

    int64_t axis = call->params[TN_NORMALIZATION_AXIS].i;
    if (!is_plain_row(call->inputs[SCALE], call->inputs[X], axis) ||
        !is_plain_row(call->inputs[BIAS], call->inputs[X], axis))
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "oneDNN needs the scale and the bias as one contiguous row");
    return TN_OK;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    rows_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    plan->is_softmax = is_operator(call, "softmax");
    tn_status status = plan->is_softmax ? TN_OK : check_normalization(call);
    if (status != TN_OK)
        return status;

    int64_t first = call->params[plan->is_softmax ? TN_SOFTMAX_AXIS : TN_NORMALIZATION_AXIS].i;
    int64_t end = plan->is_softmax ? first + 1 : call->inputs[X]->rank;
    if (!find_rows(call, first, end, plan) || plan->row.length > MAX_BLOCK_FLOATS)
        return tn_fail(call->host, TN_UNSUPPORTED,
                       "a row must be evenly spaced, and have at most 2^26 elements");

    int64_t length = plan->row.length;
    int64_t rows = tn_loop_count(&plan->starts, 0);
    int64_t block_rows = even_piece(rows, TYPICAL_BLOCK_FLOATS / length);
    plan->block =
        (memory_desc){.type = dnnl_f32, .rank = 2, .shape = {block_rows, length}, .strides = {length, 1}};
    plan->blocks = (block_plan){.count = divide_up(rows, block_rows),
                                .x_floats = block_rows * length,
                                .y_floats = block_rows * length};

    tn_call planned = *call;
    planned.plan = plan;
    dnnl_status_t created = primitive_create(&plan->blocks.primitive, call->instance, 1, describe, &planned);
    prepared->workspace_size = blocks_workspace(call, &plan->blocks);
    return translate_status(call, created, "normalisation");
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    primitive_destroy(&((rows_plan *)memory)->blocks.primitive);
}

static double mean_of(const float *x, int64_t length) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < length; i++)
        sum += x[i];
    return sum / (double)length;
}

/* oneDNN computes the mean in f32. Subtracting a mean in double first keeps the digits of a row with a large
 * mean, and makes a constant row give exactly the bias. */
static void centre(float *x, int64_t length) {
    const float mean = (float)mean_of(x, length);
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        x[i] -= mean;
}

/* Whether a row's sum of squares may overflow or underflow in f32. */
static bool has_squares_out_of_range(const float *x, int64_t length) {
    const float max_safe = 0x1p48F;
    const float min_safe = 0x1p-30F;
    float max_x = 0;
#pragma omp simd reduction(max : max_x)
    for (int64_t i = 0; i < length; i++)
        max_x = fabsf(x[i]) > max_x ? fabsf(x[i]) : max_x;
    return max_x > max_safe || (max_x > 0 && max_x < min_safe);
}

static void normalise_in_double(const tn_call *call, const float *x, float *y, int64_t length) {
    const float *scale = call->inputs[SCALE]->data;
    const float *bias = call->inputs[BIAS] ? call->inputs[BIAS]->data : NULL;

    double mean = mean_of(x, length);
    double squares = 0;
    for (int64_t i = 0; i < length; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    double deviation = sqrt(squares / (double)length + call->params[TN_NORMALIZATION_EPSILON].f);

    for (int64_t i = 0; i < length; i++)
        y[i] = (float)((x[i] - mean) / deviation * scale[i] + (bias ? bias[i] : 0));
}

/* oneDNN's exponential gives 0 for results a little above the smallest normal number. The result at the row's
 * maximum is 1 / sum, which scales the others. */
static void restore_tiny_values(const float *x, float *y, int64_t length, float max_x) {
    float max_y = 0;
    for (int64_t i = 0; i < length; i++)
        if (x[i] == max_x)
            max_y = y[i];
    for (int64_t i = 0; i < length; i++)
        if (y[i] == 0 && x[i] - max_x > MIN_EXP_ARGUMENT)
            y[i] = expf(x[i] - max_x) * max_y;
}

/* oneDNN's softmax loses NaN, and the tiniest results. */
static void correct_softmax(const float *x, float *y, int64_t length) {
    int has_nan = 0, has_zero = 0;
    float max_x = -INFINITY;
#pragma omp simd reduction(| : has_nan, has_zero) reduction(max : max_x)
    for (int64_t i = 0; i < length; i++) {
        has_nan |= x[i] != x[i];
        has_zero |= y[i] == 0;
        max_x = x[i] > max_x ? x[i] : max_x;
    }

    if (has_nan || isinf(max_x))
        copy_floats(y, sizeof(float), &(float){NAN}, 0, length);
    else if (has_zero)
        restore_tiny_values(x, y, length, max_x);
}

static dnnl_status_t execute(const tn_call *call, const block_buffers *buffers) {
    const rows_plan *plan = call->plan;
    memory_desc row = vector_layout(dnnl_f32, plan->row.length);
    const tn_tensor *scale = plan->is_softmax ? NULL : call->inputs[SCALE];
    const tn_tensor *bias = plan->is_softmax ? NULL : call->inputs[BIAS];
    const argument arguments[] = {
        {.id = DNNL_ARG_SRC, .tensor = &plan->block, .data = buffers->x},
        {.id = DNNL_ARG_DST, .tensor = &plan->block, .data = buffers->y},
        {.id = DNNL_ARG_SCALE, .tensor = &row, .data = scale ? scale->data : NULL},
        {.id = DNNL_ARG_SHIFT, .tensor = &row, .data = bias ? bias->data : NULL},
        {0},
    };
    return primitive_execute(&plan->blocks.primitive, arguments, buffers->scratch);
}

static char *row_at(const rows_plan *plan, const tn_tensor *tensor, int operand, int64_t row) {
    int64_t offsets[TN_LOOP_OPERANDS];
    tn_loop_offsets(&plan->starts, 0, row, offsets);
    return (char *)tensor->data + offsets[operand];
}

static void load_row(const tn_call *call, int64_t row, float *x) {
    const rows_plan *plan = call->plan;
    copy_floats(x, sizeof(float), row_at(plan, call->inputs[X], 1, row), plan->row.stride[1],
                plan->row.length);
}

static void correct_normalization(const tn_call *call, int64_t row, float *x, float *y) {
    const rows_plan *plan = call->plan;
    load_row(call, row, x);
    if (has_squares_out_of_range(x, plan->row.length))
        normalise_in_double(call, x, y, plan->row.length);
}

static dnnl_status_t run_block(const tn_call *call, int64_t index, const block_buffers *buffers) {
    const rows_plan *plan = call->plan;
    int64_t length = plan->row.length;
    int64_t block_rows = plan->block.shape[0];
    int64_t first = index * block_rows;
    int64_t rows = tn_loop_count(&plan->starts, 0) - first;
    if (rows > block_rows)
        rows = block_rows;

    /* Pack the rows. The last block is filled up with rows of zeros. */
    for (int64_t row = 0; row < rows; row++) {
        float *x = buffers->x + row * length;
        load_row(call, first + row, x);
        if (!plan->is_softmax)
            centre(x, length);
    }
    memset(buffers->x + rows * length, 0, (size_t)((block_rows - rows) * length) * sizeof(float));

    dnnl_status_t status = execute(call, buffers);

    for (int64_t row = 0; row < rows; row++) {
        float *y = buffers->y + row * length;
        if (plan->is_softmax)
            correct_softmax(buffers->x + row * length, y, length);
        else
            correct_normalization(call, first + row, buffers->x + row * length, y);
        copy_floats(row_at(plan, call->outputs[0], 0, first + row), plan->row.stride[0], y, sizeof(float),
                    length);
    }
    return status;
}

static tn_status run(const tn_call *call) {
    const rows_plan *plan = call->plan;
    return translate_status(call, blocks_run(call, &plan->blocks, run_block), "normalisation");
}

ONEDNN_KERNEL(softmax, TN_F32);
ONEDNN_KERNEL(layer_normalization, TN_F32);
