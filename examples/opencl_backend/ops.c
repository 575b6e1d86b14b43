/* The operators. Each prepare works out one launch, or refuses the call. They all share run and release. */
#include <pthread.h>
#include <string.h>

#include <tenon/kernel/axes.h>
#include <tenon/kernel/rows.h>

#include "opencl.h"

/* These are the same in kernels.cl. */
enum { GROUP = 64, TILE = 16, MAX_AXES = 6 };

typedef struct loop {
    cl_long rank;
    cl_long lengths[MAX_AXES];
    cl_long strides[MAX_AXES][3]; /* Of the output and two inputs, in bytes. */
} loop;

typedef struct rows {
    cl_long length, stride; /* A row has `length` elements, `stride` elements apart. */
    cl_float epsilon;
} rows;

typedef struct product {
    loop batch;
    cl_long m, n, k;
    tn_matrix_strides y, a, b;
} product;

/* A kernel's first argument is set in prepare. Each operand then has two: its buffer and its offset. */
typedef struct launch {
    cl_kernel kernel;
    uint32_t input_count;
    size_t items, group;
    pthread_mutex_t lock; /* Threads share a plan, and a cl_kernel holds its arguments. */
} launch;

/* A launch of `groups` work groups of `group` work items each. The function of kernels.cl reads the first
 * `input_count` inputs. */
typedef struct launch_shape {
    const char *function;
    uint32_t input_count;
    int64_t groups, group;
} launch_shape;

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* How large a group may be, and how much local memory it may have, depends on the device and on the kernel.
 */
static tn_status check_fit(const tn_call *call, cl_kernel kernel, size_t group) {
    const backend *self = call->instance;
    size_t max_group;
    cl_ulong needed_bytes, local_bytes;
    TRY(CL(call->host, clGetKernelWorkGroupInfo, kernel, self->device, CL_KERNEL_WORK_GROUP_SIZE,
           sizeof max_group, &max_group, NULL));
    if (max_group > self->max_group_axis)
        max_group = self->max_group_axis;
    if (group > max_group)
        return tn_fail(call->host, TN_UNSUPPORTED, "it needs work groups of %zu, and the device allows %zu",
                       group, max_group);

    TRY(CL(call->host, clGetKernelWorkGroupInfo, kernel, self->device, CL_KERNEL_LOCAL_MEM_SIZE,
           sizeof needed_bytes, &needed_bytes, NULL));
    TRY(CL(call->host, clGetDeviceInfo, self->device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_bytes,
           &local_bytes, NULL));
    if (needed_bytes > local_bytes)
        return tn_fail(call->host, TN_UNSUPPORTED, "it needs more local memory than the device has");
    return TN_OK;
}

static tn_status plan_launch(const tn_call *call, tn_prepared *prepared, launch_shape shape,
                             const void *argument, size_t size) {
    const backend *self = call->instance;
    launch *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");

    cl_int error;
    *plan = (launch){.kernel = clCreateKernel(self->program, shape.function, &error),
                     .input_count = shape.input_count,
                     .items = (size_t)(shape.groups * shape.group),
                     .group = (size_t)shape.group,
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(check(call->host, error, "clCreateKernel"));

    tn_status status = check_fit(call, plan->kernel, plan->group);
    if (status == TN_OK)
        status = CL(call->host, clSetKernelArg, plan->kernel, 0, size, argument);
    if (status != TN_OK)
        clReleaseKernel(plan->kernel); /* Release follows only a prepare that has succeeded. */
    return status;
}

static void release(const tn_host *host, void *instance, void *plan) {
    (void)host, (void)instance;
    clReleaseKernel(((launch *)plan)->kernel);
}

/* An input that is absent or empty has no buffer. */
static tn_status set_operand(const tn_call *call, cl_kernel kernel, cl_uint operand,
                             const tn_tensor *tensor) {
    cl_mem buffer = tensor ? tensor->data : NULL;
    cl_long offset = tensor ? (cl_long)tensor->byte_offset : 0;
    TRY(CL(call->host, clSetKernelArg, kernel, 1 + 2 * operand, sizeof(cl_mem), &buffer));
    return CL(call->host, clSetKernelArg, kernel, 2 + 2 * operand, sizeof offset, &offset);
}

static tn_status enqueue(const tn_call *call, const launch *plan) {
    TRY(set_operand(call, plan->kernel, 0, call->outputs[0]));
    for (uint32_t i = 0; i < plan->input_count; i++)
        TRY(set_operand(call, plan->kernel, 1 + i, call->inputs[i]));

    cl_command_queue queue = queue_of(call->instance, call->stream);
    TRY(CL(call->host, clEnqueueNDRangeKernel, queue, plan->kernel, 1, NULL, &plan->items, &plan->group, 0,
           NULL, NULL));
    return CL(call->host, clFlush, queue);
}

static tn_status run(const tn_call *call) {
    launch *plan = (launch *)call->plan;
    pthread_mutex_lock(&plan->lock);
    tn_status status = enqueue(call, plan);
    pthread_mutex_unlock(&plan->lock);
    return status;
}

/* ---- Elementwise operators, for any strides. ---- */

static tn_status shorten(const tn_call *call, const tn_loop *whole, loop *shortened) {
    if (whole->rank > MAX_AXES)
        return tn_fail(call->host, TN_UNSUPPORTED, "more than %d axes remain after merging", MAX_AXES);
    *shortened = (loop){.rank = whole->rank};
    for (int32_t axis = 0; axis < whole->rank; axis++) {
        shortened->lengths[axis] = whole->axes[axis].length;
        memcpy(shortened->strides[axis], whole->axes[axis].stride, sizeof shortened->strides[axis]);
    }
    return TN_OK;
}

static tn_status plan_map(const tn_call *call, tn_prepared *prepared, const char *function) {
    const tn_tensor *y = call->outputs[0];
    tn_loop whole = {0};
    tn_loop_add_all(&whole, y, call->inputs[0], call->input_count > 1 ? call->inputs[1] : NULL, NULL);
    tn_loop_sort(&whole, 0);
    tn_loop_merge(&whole);

    loop elements;
    TRY(shorten(call, &whole, &elements));
    launch_shape shape = {function, call->input_count, divide_up(tn_tensor_count(y), GROUP), GROUP};
    return plan_launch(call, prepared, shape, &elements, sizeof elements);
}

static tn_status prepare_arithmetic(const tn_call *call, tn_prepared *prepared) {
    return plan_map(call, prepared, call->kernel_data);
}

static tn_status prepare_gelu(const tn_call *call, tn_prepared *prepared) {
    int is_exact = call->params[TN_ACTIVATION].i == TN_ACTIVATION_GELU;
    return plan_map(call, prepared, is_exact ? "gelu" : "gelu_tanh");
}

/* ---- Rows, for contiguous tensors. A group shares a long row, and one work item takes a short one. ---- */

static tn_status plan_rows(const tn_call *call, tn_prepared *prepared, const char *function,
                           uint32_t input_count, rows each) {
    launch_shape shape = {function, input_count, tn_tensor_count(call->outputs[0]) / each.length,
                          each.length >= GROUP ? GROUP : 1};
    return plan_launch(call, prepared, shape, &each, sizeof each);
}

static tn_status prepare_softmax(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    int32_t axis = (int32_t)call->params[TN_SOFTMAX_AXIS].i;
    rows each = {.length = x->shape[axis], .stride = tn_count_between(x, axis + 1, x->rank)};
    return plan_rows(call, prepared, "softmax", 1, each);
}

static tn_status prepare_layer_normalization(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *scale = call->inputs[1];
    const tn_tensor *bias = call->inputs[2];
    int32_t axis = (int32_t)call->params[TN_NORMALIZATION_AXIS].i;
    if (call->inputs[3])
        return tn_fail(call->host, TN_UNSUPPORTED, "it takes no residual");
    for (uint32_t i = 1; i < call->output_count; i++)
        if (call->outputs[i])
            return tn_fail(call->host, TN_UNSUPPORTED, "it gives no output but y");
    if (!tn_is_one_row(scale, x, axis) || (bias && !tn_is_one_row(bias, x, axis)))
        return tn_fail(call->host, TN_UNSUPPORTED, "the scale and the bias must each be one row");

    rows each = {.length = tn_count_between(x, axis, x->rank),
                 .stride = 1,
                 .epsilon = (float)call->params[TN_NORMALIZATION_EPSILON].f};
    return plan_rows(call, prepared, "layer_normalization", 3, each);
}

/* ---- Matrix products, for any strides. ---- */

static tn_status prepare_matmul(const tn_call *call, tn_prepared *prepared) {
    tn_product axes = {0};
    tn_product_of(call, &axes);
    product sizes = {.m = axes.m, .n = axes.n, .k = axes.k, .y = axes.y, .a = axes.a, .b = axes.b};
    TRY(shorten(call, &axes.batch, &sizes.batch));

    int64_t tiles = tn_loop_count(&axes.batch, 0) * divide_up(axes.m, TILE) * divide_up(axes.n, TILE);
    launch_shape tiled = {"matmul_tiled", 2, tiles, (int64_t)TILE * TILE};
    launch_shape thin = {"matmul_thin", 2, divide_up(tn_tensor_count(call->outputs[0]), GROUP), GROUP};
    int fills_tiles = axes.m >= TILE / 2 && axes.n >= TILE / 2;
    return plan_launch(call, prepared, fills_tiles ? tiled : thin, &sizes, sizeof sizes);
}

#define KERNEL(name, ...)                                                                                    \
    &(const tn_kernel) {                                                                                     \
        .size = sizeof(tn_kernel), .op = (name), .version = 1, .dtypes = TN_DTYPES(TN_F32), .run = run,      \
        .release = release, __VA_ARGS__                                                                      \
    }

const tn_kernel *const kernels[] = {
    KERNEL("add", .prepare = prepare_arithmetic, .data = "add"),
    KERNEL("sub", .prepare = prepare_arithmetic, .data = "subtract"),
    KERNEL("mul", .prepare = prepare_arithmetic, .data = "multiply"),
    KERNEL("div", .prepare = prepare_arithmetic, .data = "divide"),
    KERNEL("gelu", .prepare = prepare_gelu),
    KERNEL("softmax", .prepare = prepare_softmax, .flags = TN_KERNEL_CONTIGUOUS),
    KERNEL("layer_normalization", .prepare = prepare_layer_normalization, .flags = TN_KERNEL_CONTIGUOUS),
    KERNEL("matmul", .prepare = prepare_matmul),
    NULL,
};
