/* cumsum. Lines that lie side by side in memory advance together as vectors. Any other is scanned alone. */
#include <tenon/kernel/axes.h>

#include "../engine/accumulate.h"

enum { TASK_BYTES = 256 << 10 };

typedef void (*scan_fn)(const tn_scan *axes, char *y, const char *x);

typedef struct cumsum_plan {
    tn_scan axes;
    accumulator_type accumulator;
    scan_fn scan_alone; /* NULL where lines go together. */
    int64_t width, groups, units, units_per_task;
} cumsum_plan;

/* Sums within a block of four do not wait for the running total, so its chain has a quarter of the additions.
 */
#define SCAN(name, sum_type, dtype, read, write)                                                             \
    static void name(const tn_scan *axes, char *y, const char *x) {                                          \
        const int64_t x_stride = axes->stride[1];                                                            \
        const int64_t y_stride = axes->stride[0];                                                            \
        const int64_t length = axes->length;                                                                 \
        const bool exclusive = axes->exclusive;                                                              \
        sum_type total = 0;                                                                                  \
        int64_t i = 0;                                                                                       \
        for (; i + 4 <= length; i += 4) {                                                                    \
            sum_type sums[5] = {0, (sum_type)read(x + i * x_stride, dtype)};                                 \
            UNROLLED for (int k = 1; k < 4; k++) {                                                           \
                sums[k + 1] = sums[k] + (sum_type)read(x + (i + k) * x_stride, dtype);                       \
            }                                                                                                \
            UNROLLED for (int k = 0; k < 4; k++)                                                             \
                write(y + (i + k) * y_stride, dtype, total + (exclusive ? sums[k] : sums[k + 1]));           \
            total += sums[4];                                                                                \
        }                                                                                                    \
        for (; i < length; i++) {                                                                            \
            sum_type next = total + (sum_type)read(x + i * x_stride, dtype);                                 \
            write(y + i * y_stride, dtype, exclusive ? total : next);                                        \
            total = next;                                                                                    \
        }                                                                                                    \
    }

ALWAYS_INLINE void store_wrapped(void *target, tn_dtype dtype, uint64_t value) {
    tn_store_integer(target, dtype, (int64_t)value);
}

SCAN(scan_i32, uint64_t, TN_I32, tn_load_integer, store_wrapped)
SCAN(scan_i64, uint64_t, TN_I64, tn_load_integer, store_wrapped)
SCAN(scan_f16, double, TN_F16, tn_load_float, tn_store_float)
SCAN(scan_bf16, double, TN_BF16, tn_load_float, tn_store_float)
SCAN(scan_f32, double, TN_F32, tn_load_float, tn_store_float)
SCAN(scan_f64, double, TN_F64, tn_load_float, tn_store_float)

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    static const scan_fn scans[SLOT_COUNT] = {
        [I32] = scan_i32,   [I64] = scan_i64, [F16] = scan_f16,
        [BF16] = scan_bf16, [F32] = scan_f32, [F64] = scan_f64,
    };
    cumsum_plan *NEW_PLAN(plan, call, prepared);
    tn_scan_of(call, &plan->axes);
    plan->accumulator = scan_accumulator(call->inputs[0]->dtype);
    const tn_loop_axis *across = &plan->axes.lines.axes[0];
    bool side_by_side = tn_magnitude(across->stride[0]) < tn_magnitude(plan->axes.stride[0]);
    if (across->length >= 8 && (side_by_side || plan->axes.length < 4)) {
        plan->scan_alone = NULL;
        plan->width = lesser(across->length, LINE_BYTES / plan->accumulator.wide_size);
    } else {
        plan->scan_alone = scans[slot_of(call->inputs[0]->dtype)];
        plan->width = 1;
    }
    plan->groups = divide_up(across->length, plan->width);
    plan->units = plan->groups * tn_loop_count(&plan->axes.lines, 1);
    plan->units_per_task = divide_up(TASK_BYTES / plan->accumulator.size / plan->width, plan->axes.length);
    return TN_OK;
}

/* An exclusive sum is stored from a copy, since in place the store would overwrite the element first. */
static void scan_together(const cumsum_plan *plan, char *y, const char *x, int64_t count, bool streaming) {
    const tn_scan *axes = &plan->axes;
    const int64_t *across = axes->lines.axes[0].stride;
    _Alignas(64) char line[LINE_BYTES], before[LINE_BYTES];
    line_start(&plan->accumulator, line, count);
    for (int64_t i = 0; i < axes->length; i++) {
        if (axes->exclusive)
            memcpy(before, line, (size_t)(count * plan->accumulator.wide_size));
        line_fold(&plan->accumulator, line, x + i * axes->stride[1], across[1], count);
        line_store(&plan->accumulator, axes->exclusive ? before : line, y + i * axes->stride[0], across[0],
                   count, streaming);
    }
    finish_streaming();
}

static void scan_units(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const cumsum_plan *plan = call->plan;
    const tn_scan *axes = &plan->axes;
    bool streaming = call->outputs[0]->data != call->inputs[0]->data &&
                     tn_tensor_count(call->outputs[0]) >= STREAMING_BYTES / plan->accumulator.size;
    int64_t end = lesser((task + 1) * plan->units_per_task, plan->units);
    for (int64_t unit = task * plan->units_per_task; unit < end; unit++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        int64_t first = unit % plan->groups * plan->width;
        int64_t across = axes->lines.axes[0].length;
        tn_loop_offsets(&axes->lines, 0, unit / plan->groups * across + first, offsets);
        char *y = (char *)call->outputs[0]->data + offsets[0] + axes->start[0];
        const char *x = (const char *)call->inputs[0]->data + offsets[1] + axes->start[1];
        if (plan->scan_alone)
            plan->scan_alone(axes, y, x);
        else
            scan_together(plan, y, x, lesser(plan->width, across - first), streaming);
    }
}

static tn_status run(const tn_call *call) {
    const cumsum_plan *plan = call->plan;
    run_tasks(call->host, divide_up(plan->units, plan->units_per_task), scan_units, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(cumsum, prepare, run, TN_I32, TN_I64, TN_FLOATS);
