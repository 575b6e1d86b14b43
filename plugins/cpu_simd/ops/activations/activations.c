/* Every activation except relu, the roundings, and the trigonometric functions. f16 and bf16 are computed in
 * f32. */
#include "activations.h"

#include "../../engine/converted.h"

static tn_status prepare(const tn_call *call, tn_prepared *prepared, row_fn row, double argument,
                         int64_t cost) {
    return prepare_converted_row(call, prepared, row, working_dtype(call->inputs[0]->dtype), argument, cost);
}

static const activation_rows *rows_for(const tn_call *call) {
    return FOR_DTYPE(activations, call->inputs[0]->dtype);
}

/* The work per byte, relative to a copy. */
enum { FUNCTION_COST = 5 };

#define PREPARE_FUNCTION(name, cost)                                                                         \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        return prepare(call, prepared, rows_for(call)->name, 0, cost);                                       \
    }
PREPARE_FUNCTION(softplus, FUNCTION_COST)
PREPARE_FUNCTION(sigmoid, FUNCTION_COST)
PREPARE_FUNCTION(tanh, FUNCTION_COST)
PREPARE_FUNCTION(erf, FUNCTION_COST)
PREPARE_FUNCTION(sin, FUNCTION_COST)
PREPARE_FUNCTION(cos, FUNCTION_COST)
PREPARE_FUNCTION(atan2, FUNCTION_COST)
PREPARE_FUNCTION(floor, 1)
PREPARE_FUNCTION(ceil, 1)
PREPARE_FUNCTION(round, 1)

static tn_status prepare_gelu(const tn_call *call, tn_prepared *prepared) {
    bool uses_tanh = call->params[TN_ACTIVATION].i == TN_ACTIVATION_GELU_TANH;
    return prepare(call, prepared, uses_tanh ? rows_for(call)->gelu_tanh : rows_for(call)->gelu, 0,
                   FUNCTION_COST);
}

static tn_status prepare_leaky_relu(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, rows_for(call)->leaky_relu, call->params[TN_LEAKY_RELU_ALPHA].f, 1);
}

static tn_status prepare_elu(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, rows_for(call)->elu, call->params[TN_ELU_ALPHA].f, FUNCTION_COST);
}

SIMD_KERNEL(leaky_relu, prepare_leaky_relu, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(sigmoid, prepare_sigmoid, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(tanh, prepare_tanh, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(erf, prepare_erf, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(gelu, prepare_gelu, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(sin, prepare_sin, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(cos, prepare_cos, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(atan2, prepare_atan2, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(elu, prepare_elu, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(softplus, prepare_softplus, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(floor, prepare_floor, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(ceil, prepare_ceil, run_converted_rows, TN_FLOATS);
SIMD_KERNEL(round, prepare_round, run_converted_rows, TN_FLOATS);
