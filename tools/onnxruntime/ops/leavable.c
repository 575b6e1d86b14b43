#include "leavable.h"

#include "onnx_op.h"

/* ONNX Runtime's CPU provider lacks most operators for bf16, and many for f64. */
static bool has_rare_float(onnx_value *const *values, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (values[i] && (values[i]->dtype == TN_BF16 || values[i]->dtype == TN_F64))
            return true;
    return false;
}

bool is_leavable(const onnx_node *candidate) {
    static const char for_all_integers[] = "Cast Concat DequantizeLinear Flatten Gather Identity Reshape "
                                           "Shape Slice Squeeze Transpose Unsqueeze";
    if (has_rare_float(candidate->inputs, candidate->input_count) ||
        has_rare_float(candidate->outputs, candidate->output_count))
        return false;

    tn_dtype dtype = candidate->inputs[candidate->op->ranked_input]->dtype;
    return dtype == TN_F32 || dtype == TN_F16 || has_word(for_all_integers, candidate->type);
}

bool may_spell_atan2(const onnx_node *candidate) {
    return is_a(candidate, "Atan") && is_a(producer_of(candidate, 0), "Div");
}
