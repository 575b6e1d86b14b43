/* softmax, log_softmax, layer_normalization and rms_normalization: describes their operands to the row
 * engine. softmax_real.c and norm_real.c have the kernels. */
#include "kernels.h"

/* The work per byte, relative to a copy. */
enum { SOFTMAX_COST = 6, NORM_COST = 3 };

static row_operand input(const tn_call *call, uint32_t index) {
    return (row_operand){.tensor = index < call->input_count ? call->inputs[index] : NULL,
                         .role = ROW_INPUT,
                         .wanted = working_dtype(call->inputs[0]->dtype)};
}

static row_operand output(const tn_call *call, uint32_t index, operand_role role) {
    return (row_operand){.tensor = index < call->output_count ? call->outputs[index] : NULL,
                         .role = role,
                         .wanted = working_dtype(call->inputs[0]->dtype)};
}

static rows_problem rms_problem_of(const tn_call *call) {
    return (rows_problem){.operands = {[X] = input(call, 0),
                                       [SCALE] = input(call, 1),
                                       [RESIDUAL] = input(call, 2),
                                       [Y] = output(call, 0, ROW_OUTPUT),
                                       [SUM] = output(call, 1, ROW_OUTPUT)},
                          .needs_scratch = true};
}

/* softmax has the first input and output of layer_normalization. */
static rows_problem problem_of(const tn_call *call) {
    enum { RMS_INPUTS = 3 };
    if (call->input_count == RMS_INPUTS)
        return rms_problem_of(call);
    return (rows_problem){.operands = {[X] = input(call, 0),
                                       [SCALE] = input(call, 1),
                                       [BIAS] = input(call, 2),
                                       [RESIDUAL] = input(call, 3),
                                       [Y] = output(call, 0, ROW_OUTPUT),
                                       [MEAN] = output(call, 1, VALUE_PER_ROW),
                                       [INV_STD_DEV] = output(call, 2, VALUE_PER_ROW),
                                       [SUM] = output(call, 3, ROW_OUTPUT)},
                          .needs_scratch = true};
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared, int64_t first_axis, int64_t end_axis,
                         int64_t cost) {
    rows_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return out_of_memory(call);

    rows_problem problem = problem_of(call);
    problem.first_axis = (int32_t)first_axis;
    problem.end_axis = (int32_t)end_axis;
    problem.cost = cost;

    if (tn_tensor_count(call->inputs[0]) > 0)
        prepared->workspace_size = rows_prepare(call->host, plan, &problem);
    return TN_OK;
}

static tn_status prepare_softmax(const tn_call *call, tn_prepared *prepared) {
    int64_t axis = call->params[TN_SOFTMAX_AXIS].i;
    return prepare(call, prepared, axis, axis + 1, SOFTMAX_COST);
}

static tn_status prepare_norm(const tn_call *call, tn_prepared *prepared) {
    return prepare(call, prepared, call->params[TN_NORMALIZATION_AXIS].i, call->inputs[0]->rank, NORM_COST);
}

static tn_status run(const tn_call *call, group_kernel kernel, const void *arguments) {
    rows_problem problem = problem_of(call);
    rows_run(call, call->plan, problem.operands, kernel, arguments);
    return TN_OK;
}

static tn_status softmax(const tn_call *call) {
    return run(call, FOR_DTYPE(softmaxes, call->inputs[0]->dtype)->softmax, NULL);
}

static tn_status log_softmax(const tn_call *call) {
    return run(call, FOR_DTYPE(softmaxes, call->inputs[0]->dtype)->log_softmax, NULL);
}

static tn_status run_norm(const tn_call *call, group_kernel kernel) {
    norm_arguments arguments = {.dtype = call->inputs[0]->dtype,
                                .epsilon = call->params[TN_NORMALIZATION_EPSILON].f};
    return run(call, kernel, &arguments);
}

static tn_status layer_normalization(const tn_call *call) {
    if (tn_tensor_count(call->inputs[0]) > 0)
        return run_norm(call, FOR_DTYPE(norms, call->inputs[0]->dtype)->layer);

    /* Empty rows still have statistics, which are NaN. */
    for (uint32_t i = 0; i < call->output_count; i++)
        for (int64_t p = 0; call->outputs[i] && p < tn_tensor_count(call->outputs[i]); p++)
            tn_store_float(tn_element_at(call->outputs[i], p), call->outputs[i]->dtype, NAN);
    return TN_OK;
}

static tn_status rms_normalization(const tn_call *call) {
    return run_norm(call, FOR_DTYPE(norms, call->inputs[0]->dtype)->rms);
}

SIMD_KERNEL(softmax, prepare_softmax, softmax, TN_FLOATS);
SIMD_KERNEL(log_softmax, prepare_softmax, log_softmax, TN_FLOATS);
SIMD_KERNEL(layer_normalization, prepare_norm, layer_normalization, TN_FLOATS);
SIMD_KERNEL_OF_VERSION(rms_normalization, 2, prepare_norm, rms_normalization, TN_FLOATS);
