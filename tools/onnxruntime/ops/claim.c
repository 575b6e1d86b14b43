#include "claim.h"

#include <math.h>

#include "f16_groups.h"
#include "onnx_op.h"
#include "precision.h"
#include "quantized_model.h"
#include "stages.h"

static const char *value_objection(value *const *values, int32_t count, arena *memory) {
    for (int32_t i = 0; i < count; i++) {
        if (values[i] && !values[i]->dtype)
            return format_into(memory, "'%s' has a type that Tenon lacks", values[i]->name);
        if (values[i] && values[i]->rank > TN_MAX_RANK)
            return format_into(memory, "'%s' has more than %d axes", values[i]->name, TN_MAX_RANK);
    }
    return NULL;
}

static const char *definition_objection(const node *tested, arena *memory) {
    const onnx_op *op = tested->op;
    if (tested->has_provider)
        return "another provider has it";
    if (!op && tested->domain[0])
        return format_into(memory, "Tenon has no operators of the domain %s", tested->domain);
    if (!op)
        return "Tenon has no such operator";
    if (tested->version < op->oldest_opset || tested->version > NEWEST_OPSET)
        return format_into(memory, "it is of opset %d, and Tenon knows %d to %d", tested->version,
                           (int)op->oldest_opset, NEWEST_OPSET);
    for (int32_t i = 0; i < tested->attribute_count; i++)
        if (!has_word(op->attributes, tested->attributes[i].name))
            return format_into(memory, "Tenon does not know its attribute %s", tested->attributes[i].name);
    return NULL;
}

/* ONNX Runtime gives such values a meaning of its own. */
static const char *attribute_objection(const node *tested, arena *memory) {
    static const char flags[] =
        "ceil_mode count_include_pad exclusive is_causal keepdims noop_with_empty_axes "
        "reverse select_last_index";
    for (const attribute *each = tested->attributes; each < tested->attributes + tested->attribute_count;
         each++)
        if (has_word(flags, each->name) && each->value.i != 0 && each->value.i != 1)
            return format_into(memory, "its %s is neither 0 nor 1", each->name);
    double epsilon = real_attribute(tested, "epsilon", 0);
    return epsilon >= 0 && isfinite(epsilon) ? NULL : "its epsilon is negative or not finite";
}

static const char *backend_objection(const engine *tenon, const node *tested, arena *memory) {
    const onnx_op *op = tested->op;
    tn_dtype dtype = tested->inputs[op->ranked_input]->dtype;
    if (needs_f32(tenon, tested)) {
        if (!has_casts(tenon, dtype))
            return format_into(memory, "no backend has cast for %s and f32", tn_dtype_name(dtype));
        dtype = TN_F32;
    }
    const char *missing = missing_kernel(tenon, op, dtype);
    const char *extra = op->also_calls ? op->also_calls(tested) : NULL;
    if (extra && !has_kernel(tenon, extra, dtype))
        missing = extra;
    return missing ? format_into(memory, "no backend has %s for %s", missing, tn_dtype_name(dtype)) : NULL;
}

static const char *why_left(const engine *tenon, const node *tested, arena *memory) {
    const char *reason = definition_objection(tested, memory);
    if (!reason)
        reason = attribute_objection(tested, memory);
    if (!reason)
        reason = value_objection(tested->inputs, tested->input_count, memory);
    if (!reason)
        reason = value_objection(tested->outputs, tested->output_count, memory);
    if (!reason && tested->op->objection)
        reason = tested->op->objection(tested);
    return reason ? reason : backend_objection(tenon, tested, memory);
}

claim *claim_nodes(const engine *tenon, const graph *offered, bool may_round_f16, arena *memory) {
    claim *claims = NEW(memory, claim, offered->node_count);
    const bool *is_in_8_bit_group = find_8_bit_groups(offered, memory);
    for (int32_t index = 0; index < offered->node_count; index++) {
        claims[index].why_left = why_left(tenon, &offered->nodes[index], memory);
        if (is_in_8_bit_group[index])
            claims[index].why_left = "the model has 8-bit convolutions, which Tenon lacks";
    }

    assign_stages(offered, claims, memory);
    while (!may_round_f16 && leave_divided_f16_groups(tenon, offered, claims, memory))
        assign_stages(offered, claims, memory);
    return claims;
}

void mark_read_values(const graph *partition) {
    for (int32_t index = partition->node_count - 1; index >= 0; index--) {
        const node *next = &partition->nodes[index];
        bool is_computed_early = decides_a_shape(next);
        for (int32_t i = 0; i < next->input_count; i++) {
            if (!reads_input(next, i))
                continue;
            next->inputs[i]->has_reader = true;
            if (is_computed_early || has_bit(next->op->shape_inputs, i))
                next->inputs[i]->decides_shape = true;
        }
    }
}
