/* cumsum. Lines that lie side by side in memory advance together as vectors. Any other is scanned alone. */
#include <tenon/kernel/axes.h>

#include "../engine/accumulate.h"

enum { TASK_BYTES = 256 << 10 };

typedef void (*scan_fn)(const tn_scan *axes, char *y, const char *x);

typedef struct plan {
    tn_scan axes;
    accumulator with;
    scan_fn alone; /* NULL where lines go together. */
    int64_t width, groups, units, units_per_task;
} plan;

/* Sums within a block of four do not wait for the running total, so its chain has a quarter of the additions.
 */
#define SCAN(name, sum_type, dtype, read, write)                                                             \
    static void name(const tn_scan *axes, char *y, const char *x) {                                          \
        const int64_t in = axes->stride[1], out = axes->stride[0], length = axes->length;                    \
        const bool exclusive = axes->exclusive;                                                              \
        sum_type total = 0;                                                                                  \
        int64_t i = 0;                                                                                       \
        for (; i + 4 <= length; i += 4) {                                                                    \
            sum_type sums[5] = {0, (sum_type)read(x + i * in, dtype)};                                       \
            UNROLLED for (int k = 1; k < 4; k++) sums[k + 1] =                                               \
                sums[k] + (sum_type)read(x + (i + k) * in, dtype);                                           \
            UNROLLED for (int k = 0; k < 4; k++)                                                             \
                write(y + (i + k) * out, dtype, total + (exclusive ? sums[k] : sums[k + 1]));                \
            total += sums[4];                                                                                \
        }                                                                                                    \
        for (; i < length; i++) {                                                                            \
            sum_type next = total + (sum_type)read(x + i * in, dtype);                                       \
            write(y + i * out, dtype, exclusive ? total : next);                                             \
            total = next;                                                                                    \
        }                                                                                                    \
    }

ALWAYS_INLINE void store_wrapped(void *to, tn_dtype dtype, uint64_t value) {
    tn_store_integer(to, dtype, (int64_t)value);
}

SCAN(scan_i32, uint64_t, TN_I32, tn_load_integer, store_wrapped)
SCAN(scan_i64, uint64_t, TN_I64, tn_load_integer, store_wrapped)
SCAN(scan_f16, double, TN_F16, tn_load_float, tn_store_float)
SCAN(scan_bf16, double, TN_BF16, tn_load_float, tn_store_float)
SCAN(scan_f32, double, TN_F32, tn_load_float, tn_store_float)
SCAN(scan_f64, double, TN_F64, tn_load_float, tn_store_float)

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    static const scan_fn scans[SLOT_COUNT] = {[I32] = scan_i32, scan_i64, scan_f16,
                                              scan_bf16,        scan_f32, scan_f64};
    plan *NEW_PLAN(made, call, prepared);
    tn_scan_of(call, &made->axes);
    made->with = running_total(call->inputs[0]->dtype);
    const tn_loop_axis *across = &made->axes.lines.axes[0];
    bool together =
        across->length >= 8 &&
        (tn_magnitude(across->stride[0]) < tn_magnitude(made->axes.stride[0]) || made->axes.length < 4);
    made->alone = together ? NULL : scans[slot_of(call->inputs[0]->dtype)];
    made->width = together ? lesser(across->length, LINE_BYTES / made->with.wide_size) : 1;
    made->groups = divide_up(across->length, made->width);
    made->units = made->groups * tn_loop_count(&made->axes.lines, 1);
    made->units_per_task = divide_up(TASK_BYTES / made->with.size / made->width, made->axes.length);
    return TN_OK;
}

/* An exclusive sum is stored from a copy, since in place the store would overwrite the element first. */
static void scan_together(const plan *made, char *y, const char *x, int64_t count, bool streaming) {
    const tn_scan *axes = &made->axes;
    const int64_t *across = axes->lines.axes[0].stride;
    _Alignas(64) char line[LINE_BYTES], before[LINE_BYTES];
    line_start(&made->with, line, count);
    for (int64_t i = 0; i < axes->length; i++) {
        if (axes->exclusive)
            memcpy(before, line, (size_t)(count * made->with.wide_size));
        line_fold(&made->with, line, x + i * axes->stride[1], across[1], count);
        line_store(&made->with, axes->exclusive ? before : line, y + i * axes->stride[0], across[0], count,
                   streaming);
    }
    finish_streaming();
}

static void scan_units(void *argument, int64_t task, UNUSED int32_t worker) {
    const tn_call *call = argument;
    const plan *made = call->plan;
    const tn_scan *axes = &made->axes;
    bool streaming = call->outputs[0]->data != call->inputs[0]->data &&
                     tn_tensor_count(call->outputs[0]) >= STREAMING_BYTES / made->with.size;
    for (int64_t unit = task * made->units_per_task;
         unit < lesser((task + 1) * made->units_per_task, made->units); unit++) {
        int64_t offsets[TN_LOOP_OPERANDS], first = unit % made->groups * made->width,
                                           across = axes->lines.axes[0].length;
        tn_loop_offsets(&axes->lines, 0, unit / made->groups * across + first, offsets);
        char *y = (char *)call->outputs[0]->data + offsets[0] + axes->start[0];
        const char *x = (const char *)call->inputs[0]->data + offsets[1] + axes->start[1];
        if (made->alone)
            made->alone(axes, y, x);
        else
            scan_together(made, y, x, lesser(made->width, across - first), streaming);
    }
}

static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    run_tasks(call->host, divide_up(made->units, made->units_per_task), scan_units, (void *)call);
    return TN_OK;
}

SIMD_KERNEL(cumsum, prepare, run, TN_I32, TN_I64, TN_FLOATS);
