#include "claim.h"

#include <math.h>
#include <string.h>

#include "f16_groups.h"
#include "islands.h"
#include "onnx_op.h"
#include "precision.h"
#include "qdq_groups.h"
#include "stages.h"

static const char *unsupported_value_reason(onnx_value *const *values, int32_t count, const onnx_op *op,
                                            arena *memory) {
    for (int32_t i = 0; i < count; i++) {
        if (values[i] && (!values[i]->dtype || (values[i]->has_4_bits && !op->takes_4_bits)))
            return format_into(memory, "'%s' has a type that Tenon lacks", values[i]->name);
        if (values[i] && values[i]->rank > TN_MAX_RANK)
            return format_into(memory, "'%s' has more than %d axes", values[i]->name, TN_MAX_RANK);
    }
    return NULL;
}

static const char *unknown_operator_reason(const onnx_node *candidate, arena *memory) {
    if (candidate->domain[0] && strcmp(candidate->domain, MICROSOFT) != 0)
        return format_into(memory, "Tenon has no operators of the domain %s", candidate->domain);
    return "Tenon has no such operator";
}

static const char *unsupported_definition_reason(const onnx_node *candidate, arena *memory) {
    const onnx_op *op = candidate->op;
    if (candidate->version < op->oldest_opset || candidate->version > NEWEST_OPSET)
        return format_into(memory, "it is of opset %d, and Tenon knows %d to %d", candidate->version,
                           (int)op->oldest_opset, NEWEST_OPSET);

    for (int32_t i = 0; i < candidate->attribute_count; i++)
        if (!has_word(op->attributes, candidate->attributes[i].name))
            return format_into(memory, "Tenon does not know its attribute %s", candidate->attributes[i].name);
    return NULL;
}

/* ONNX Runtime gives an attribute that is out of range a meaning that ONNX does not define. */
static const char *unsupported_attribute_reason(const onnx_node *candidate, arena *memory) {
    static const char flags[] = "ceil_mode count_include_pad exclude_outside exclusive fmod is_causal "
                                "keepdims largest noop_with_empty_axes "
                                "reverse select_last_index";
    for (const onnx_attribute *each = candidate->attributes;
         each < candidate->attributes + candidate->attribute_count; each++)
        if (has_word(flags, each->name) && each->value.i != 0 && each->value.i != 1)
            return format_into(memory, "its %s is neither 0 nor 1", each->name);

    double epsilon = real_attribute(candidate, "epsilon", 0);
    return epsilon >= 0 && isfinite(epsilon) ? NULL : "its epsilon is negative or not finite";
}

static const char *unsupported_kernel_reason(engine *tenon, const onnx_node *candidate, arena *memory) {
    const onnx_op *op = candidate->op;
    tn_dtype dtype = candidate->inputs[op->ranked_input]->dtype;
    if (needs_f32(tenon, candidate)) {
        if (!has_casts(tenon, dtype))
            return format_into(memory, "no backend has cast for %s and f32", tn_dtype_name(dtype));
        dtype = TN_F32;
    }

    if (op->index_kernel &&
        !(has_kernel(tenon, op->index_kernel, TN_I32) && has_kernel(tenon, op->index_kernel, TN_I64)))
        return format_into(memory, "no backend has %s for i32 and i64", op->index_kernel);

    for (size_t i = 0; i < COUNT_OF(op->f32_kernels) && op->f32_kernels[i]; i++)
        if (!has_kernel(tenon, op->f32_kernels[i], TN_F32))
            return format_into(memory, "no backend has %s for f32", op->f32_kernels[i]);

    const char *missing = missing_kernel(tenon, op, dtype);
    const char *extra = op->also_calls ? op->also_calls(candidate) : NULL;
    if (extra && !has_kernel(tenon, extra, dtype))
        missing = extra;
    return missing ? format_into(memory, "no backend has %s for %s", missing, tn_dtype_name(dtype)) : NULL;
}

static const char *unsupported_reason(engine *tenon, const onnx_node *candidate, arena *memory) {
    if (candidate->has_provider)
        return "another provider has it";
    if (!candidate->op)
        return unknown_operator_reason(candidate, memory);

    const char *reason = unsupported_definition_reason(candidate, memory);
    if (!reason)
        reason = unsupported_attribute_reason(candidate, memory);
    if (!reason)
        reason = unsupported_value_reason(candidate->inputs, candidate->input_count, candidate->op, memory);
    if (!reason)
        reason = unsupported_value_reason(candidate->outputs, candidate->output_count, candidate->op, memory);
    if (!reason && candidate->op->unsupported_reason)
        reason = candidate->op->unsupported_reason(candidate);
    return reason ? reason : unsupported_kernel_reason(tenon, candidate, memory);
}

/* Leaves each group that the claims would divide, and assigns the stages. Leaving one group may divide
 * another. */
static void settle_groups(engine *tenon, const onnx_graph *offered, const claim_options *options,
                          claim *claims, arena *memory) {
    do {
        leave_divided_qdq_groups(offered, claims);
        assign_stages(offered, claims, memory);
    } while (!options->may_round_f16 && leave_divided_f16_groups(tenon, offered, claims, memory));
}

claim *claim_nodes(engine *tenon, const onnx_graph *offered, const claim_options *options, arena *memory) {
    claim *claims = NEW(memory, claim, offered->node_count);
    for (int32_t index = 0; index < offered->node_count; index++) {
        const onnx_node *candidate = &offered->nodes[index];
        if ((candidate->op || !candidate->domain[0]) && has_word(options->excluded_ops, candidate->type))
            claims[index].unsupported_reason = "the option exclude_ops names it";
        else
            claims[index].unsupported_reason = unsupported_reason(tenon, candidate, memory);
    }

    settle_groups(tenon, offered, options, claims, memory);
    if (!options->keeps_islands && leave_tiny_islands(offered, claims, memory))
        settle_groups(tenon, offered, options, claims, memory);
    return claims;
}

void mark_read_values(const onnx_graph *partition) {
    /* Backwards: if a node's output decides a shape, so does every input that the node reads. */
    for (int32_t index = partition->node_count - 1; index >= 0; index--) {
        const onnx_node *next = &partition->nodes[index];
        bool is_folded = decides_a_shape(next);
        for (int32_t i = 0; i < next->input_count; i++) {
            if (!reads_input(next, i))
                continue;
            next->inputs[i]->has_reader = true;
            if (is_folded || has_bit(next->op->shape_inputs, i))
                next->inputs[i]->decides_shape = true;
        }
    }
}
