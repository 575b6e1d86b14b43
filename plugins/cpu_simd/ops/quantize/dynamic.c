/* dynamic_quantize_linear:
 *
 *     low = min(x, 0), high = max(x, 0), over all of x
 *     scale = (high - low) / 255
 *     zero_point = saturate(round(-low / scale))
 *     y = saturate(round(x / scale) + zero_point)
 *
 * One pass of the elementwise engine finds the range, and a second quantises. */
#include <stdatomic.h>

#include "../../engine/reduce/lanes.h"
#include "uniform.h"

/* The bits of the largest magnitude on each side of 0. As integers they are ordered like their values, with
 * NaN on top. */
typedef struct value_range {
    _Atomic int32_t above, below;
} value_range;

static void atomic_max_of_lanes(_Atomic int32_t *shared, vi32 lanes) {
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= 4; bytes /= 2) {
        lanes = (vi32)max_keys((vu8)lanes, swap_neighbours((vu8)lanes, bytes), 4);
    }

    int32_t current = atomic_load_explicit(shared, memory_order_relaxed);
    while (lanes[0] > current && !atomic_compare_exchange_weak(shared, &current, lanes[0]))
        continue;
}

/* A row kernel without an output. Its arguments are a value_range, which it widens to cover the row. */
static void widen_range(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                        UNUSED row_mode mode) {
    value_range *range = (value_range *)arguments;
    const char *x = operands[1];
    const char *end = x + count * (int64_t)sizeof(float);
    vu8 above = {0}, below = {0};

/* As an integer, a negative float is below 0, so it never wins. `below` sees the floats negated. */
#pragma GCC unroll 4
    for (; x < end; x += VECTOR_BYTES) {
        vu8 bits = end - x >= VECTOR_BYTES ? load(x) : load_words(x, end - x);
        above = max_keys(above, bits, 4);
        below = max_keys(below, (vu8)((vi32)bits ^ INT32_MIN), 4);
    }

    atomic_max_of_lanes(&range->above, (vi32)above);
    atomic_max_of_lanes(&range->below, (vi32)below);
}

ROW_WITH(quantize_row, quant_params, UNARY(1, 4), quantize_uniform(a, TN_F32, arguments))

typedef struct dynamic_plan {
    map_plan range, quantize;
} dynamic_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    const tn_tensor *x = call->inputs[0];
    dynamic_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    if (tn_tensor_count(x) == 0)
        return TN_OK;

    /* The first pass has no output, so x stands in for operand 0 and orders the loop. */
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
    float scale = (tn_f32_from_bits((uint32_t)range.above) + below) / UINT8_MAX;
    if (scale == 0)
        scale = 1;
    quant_params params = quant_params_of(scale, tn_saturate(rintf(below / scale), TN_U8), TN_U8);
    *(float *)call->outputs[1]->data = scale;
    *(uint8_t *)call->outputs[2]->data = (uint8_t)params.zero_point;

    if (!is_empty)
        map_run(call->host, &plan->quantize, quantize_row, &params,
                OPERANDS(call->outputs[0]->data, x->data));
    return TN_OK;
}

SIMD_KERNEL(dynamic_quantize_linear, prepare, run, TN_F32);
