/* Every activation except relu, and the trigonometric functions. f16 and bf16 are computed in f32. */
#include "activations.h"

#include "../../engine/converted.h"

typedef struct activation_plan {
    converted_row row;
    map_plan map;
} activation_plan;

static tn_status prepare(const tn_call *call, tn_prepared *prepared, row_fn row, double argument,
                         int64_t cost) {
    activation_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    const tn_tensor *second = call->input_count > 1 ? call->inputs[1] : NULL;
    tn_dtype dtype = call->inputs[0]->dtype;
    plan->row = (converted_row){.row = row,
                                .argument = argument,
                                .given = {dtype, dtype},
                                .wanted = {working_dtype(dtype), working_dtype(dtype)}};
    if (second) {
        plan->row.given[2] = dtype;
        plan->row.wanted[2] = working_dtype(dtype);
    }

    map_prepare(&plan->map, call->outputs[0], call->inputs[0], second, NULL, cost);
    return TN_OK;
}

static tn_status run(const tn_call *call) {
    const activation_plan *plan = call->plan;
    char *second = call->input_count > 1 ? call->inputs[1]->data : NULL;
    map_run(call->host, &plan->map, run_converted_row, &plan->row,
            OPERANDS(call->outputs[0]->data, call->inputs[0]->data, second));
    return TN_OK;
}

static const activation_rows *rows_for(const tn_call *call) {
    return FOR_DTYPE(activations, call->inputs[0]->dtype);
}

/* The work per byte, relative to a copy. */
enum { FUNCTION_COST = 5 };

#define PREPARE_FUNCTION(name)                                                                               \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        return prepare(call, prepared, rows_for(call)->name, 0, FUNCTION_COST);                              \
    }
PREPARE_FUNCTION(sigmoid)
PREPARE_FUNCTION(tanh)
PREPARE_FUNCTION(erf)
PREPARE_FUNCTION(sin)
PREPARE_FUNCTION(cos)
PREPARE_FUNCTION(atan2)

static tn_status prepare_gelu(const tn_call *call, tn_prepared *prepared) {
    bool uses_tanh = call->params[TN_ACTIVATION].i == TN_ACTIVATION_GELU_TANH;
    return prepare(call, prepared, uses_tanh ? rows_for(call)->gelu_tanh : rows_for(call)->gelu, 0,
                   FUNCTION_COST);
}

static tn_status prepare_leaky_relu(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, rows_for(call)->leaky_relu, call->params[TN_LEAKY_RELU_ALPHA].f, 1);
}

SIMD_KERNEL(leaky_relu, prepare_leaky_relu, run, TN_FLOATS);
SIMD_KERNEL(sigmoid, prepare_sigmoid, run, TN_FLOATS);
SIMD_KERNEL(tanh, prepare_tanh, run, TN_FLOATS);
SIMD_KERNEL(erf, prepare_erf, run, TN_FLOATS);
SIMD_KERNEL(gelu, prepare_gelu, run, TN_FLOATS);
SIMD_KERNEL(sin, prepare_sin, run, TN_FLOATS);
SIMD_KERNEL(cos, prepare_cos, run, TN_FLOATS);
SIMD_KERNEL(atan2, prepare_atan2, run, TN_FLOATS);
