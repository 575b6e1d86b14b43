/* dynamic_quantize_linear: one pass of the elementwise engine finds the range, and a second quantises. */
#include <stdatomic.h>

#include "../../engine/reduce/lanes.h"
#include "one_scale.h"

/* The bits of the largest magnitude on each side of 0. As integers they are in the order of their values,
 * with NaN on top. */
typedef struct value_range {
    _Atomic int32_t above, below;
} value_range;

static void raise_to_largest(_Atomic int32_t *shared, vi32 lanes) {
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= 4; bytes /= 2) {
        lanes = (vi32)greater_keys((vu8)lanes, swap_neighbours((vu8)lanes, bytes), 4);
    }
    int32_t known = atomic_load_explicit(shared, memory_order_relaxed);
    while (lanes[0] > known && !atomic_compare_exchange_weak(shared, &known, lanes[0]))
        continue;
}

/* A row function without an output. Its arguments are a value_range, which it widens. */
static void widen_range(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                        UNUSED row_mode mode) {
    value_range *range = (value_range *)arguments;
    const char *x = operands[1], *end = x + count * (int64_t)sizeof(float);
    vu8 above = {0}, below = {0};
#pragma GCC unroll 4
    for (; x < end; x += VECTOR_BYTES) {
        vu8 bits = end - x >= VECTOR_BYTES ? load(x) : load_words(x, end - x);
        above = greater_keys(above, bits, 4);
        below = greater_keys(below, (vu8)((vi32)bits ^ INT32_MIN), 4);
    }
    raise_to_largest(&range->above, (vi32)above);
    raise_to_largest(&range->below, (vi32)below);
}

ROW_WITH(quantize_row, one_scale, UNARY(1, 4), quantize_by(a, TN_F32, arguments))

typedef struct dynamic_plan {
    map_plan range, quantize;
} dynamic_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    dynamic_plan *NEW_PLAN(plan, call, prepared);
    if (tn_tensor_count(x) == 0)
        return TN_OK;
    plan->range.size[1] = sizeof(float);
    tn_loop_add_all(&plan->range.loop, x, x, NULL, NULL);
    map_finish(&plan->range, 1);
    map_prepare(&plan->quantize, call->outputs[0], x, NULL, NULL, 1);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const dynamic_plan *plan = call->plan;
    const tn_tensor *x = call->inputs[0];
    bool is_empty = tn_tensor_count(x) == 0;
    value_range range = {0};
    if (!is_empty)
        map_run(call->host, &plan->range, widen_range, &range, OPERANDS(NULL, x->data));
    float below = tn_f32_from_bits((uint32_t)range.below);
    float scale = (tn_f32_from_bits((uint32_t)range.above) + below) / 255;
    if (scale == 0)
        scale = 1;
    one_scale by = one_scale_of(scale, tn_saturate(rintf(below / scale), TN_U8), TN_U8);
    *(float *)call->outputs[1]->data = scale;
    *(uint8_t *)call->outputs[2]->data = (uint8_t)by.zero_point;
    if (!is_empty)
        map_run(call->host, &plan->quantize, quantize_row, &by, OPERANDS(call->outputs[0]->data, x->data));
    return TN_OK;
}

SIMD_KERNEL(dynamic_quantize_linear, prepare, run, TN_F32);
