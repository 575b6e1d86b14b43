#include "claim.h"

#include <math.h>
#include <string.h>

#include "onnx_op.h"
#include "precision.h"
#include "quantized_model.h"

static bool has_word(const char *words, const char *word) {
    while (words && *words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static const char *value_objection(value *const *values, int32_t count, region *memory) {
    for (int32_t i = 0; i < count; i++) {
        if (values[i] && !values[i]->dtype)
            return region_format(memory, "'%s' has a type that Tenon lacks", values[i]->name);
        if (values[i] && values[i]->rank > MAX_RANK)
            return region_format(memory, "'%s' has more than %d axes", values[i]->name, MAX_RANK);
    }
    return NULL;
}

static const char *definition_objection(const node *tested, region *memory) {
    const onnx_op *op = tested->op;
    if (tested->has_provider)
        return "another provider has it";
    if (!op && tested->domain[0])
        return region_format(memory, "Tenon has no operators of the domain %s", tested->domain);
    if (!op)
        return "Tenon has no such operator";
    if (tested->version < op->oldest_opset || tested->version > NEWEST_OPSET)
        return region_format(memory, "it is of opset %d, and Tenon knows %d to %d", tested->version,
                             (int)op->oldest_opset, NEWEST_OPSET);
    for (int32_t i = 0; i < tested->attribute_count; i++)
        if (!has_word(op->attributes, tested->attributes[i].name))
            return region_format(memory, "Tenon does not know its attribute %s", tested->attributes[i].name);
    return NULL;
}

/* ONNX Runtime gives such values a meaning of its own. */
static const char *attribute_objection(const node *tested, region *memory) {
    static const char flags[] =
        "ceil_mode count_include_pad exclusive is_causal keepdims noop_with_empty_axes "
        "reverse select_last_index";
    for (const attribute *each = tested->attributes; each < tested->attributes + tested->attribute_count;
         each++)
        if (has_word(flags, each->name) && each->value.i != 0 && each->value.i != 1)
            return region_format(memory, "its %s is neither 0 nor 1", each->name);
    double epsilon = real_attribute(tested, "epsilon", 0);
    return epsilon >= 0 && isfinite(epsilon) ? NULL : "its epsilon is negative or not finite";
}

static const char *backend_objection(const engine *tenon, const node *tested, region *memory) {
    const onnx_op *op = tested->op;
    tn_dtype dtype = tested->inputs[op->ranked_input]->dtype;
    if (needs_f32(tenon, tested)) {
        if (!has_casts(tenon, dtype))
            return region_format(memory, "no backend has cast for %s and f32", tn_dtype_name(dtype));
        dtype = TN_F32;
    }
    const char *missing = missing_kernel(tenon, op, dtype);
    return missing ? region_format(memory, "no backend has %s for %s", missing, tn_dtype_name(dtype)) : NULL;
}

static const char *why_left(const engine *tenon, const node *tested, region *memory) {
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

static bool reads_input(const node *reader, int32_t input) {
    return reader->inputs[input] && !(reader->op && has_bit(reader->op->unread_inputs, input));
}

typedef struct staging {
    const graph *offered;
    claim *claims;
    bool *depends_on_data; /* For each node: on more than constants and shapes. */
} staging;

static const claim *claim_of(const staging *stages, const node *decided) {
    return &stages->claims[decided - stages->offered->nodes];
}

static bool is_data(const staging *stages, const value *tested) {
    if (!tested->producer)
        return !tested->is_constant;
    return stages->depends_on_data[tested->producer - stages->offered->nodes];
}

/* Whether a node of ours cannot share a partition with the producer of an input. */
static bool needs_cut(const staging *stages, const node *consumer, int32_t input) {
    const value *source = consumer->inputs[input];
    if (claim_of(stages, source->producer)->why_left)
        return true;
    /* A partition's shapes are fixed before it runs. */
    return has_bit(consumer->op->shape_inputs, input) && is_data(stages, source);
}

/* A node that we leave has the stage of the last partition before it, or -1 if there is none. */
static int32_t earliest_stage(const staging *stages, const node *next) {
    bool is_ours = !claim_of(stages, next)->why_left;
    int32_t earliest = is_ours ? 0 : -1;
    for (int32_t i = 0; i < next->input_count + next->implicit_count; i++) {
        if (!next->inputs[i] || !next->inputs[i]->producer)
            continue;
        int32_t stage = claim_of(stages, next->inputs[i]->producer)->stage;
        if (is_ours && needs_cut(stages, next, i))
            stage++;
        if (stage > earliest)
            earliest = stage;
    }
    return earliest;
}

/* Fusing must see what a Where is about, and an f16 value is rounded if it leaves its partition. */
static bool belongs_with_its_reader(const node *tested) {
    return has_word("Greater GreaterOrEqual Less LessOrEqual", tested->type) ||
           tested->outputs[0]->dtype == TN_F16;
}

/* Moves such nodes to the first partition that needs them. */
static void delay_to_readers(const staging *stages, region *memory) {
    const graph *offered = stages->offered;
    int32_t *latest = NEW(memory, int32_t, offered->node_count);
    for (int32_t index = 0; index < offered->node_count; index++)
        latest[index] = INT32_MAX;
    for (int32_t index = offered->node_count - 1; index >= 0; index--) {
        const node *next = &offered->nodes[index];
        claim *decided = &stages->claims[index];
        if (!decided->why_left && belongs_with_its_reader(next) && stages->depends_on_data[index] &&
            latest[index] < INT32_MAX)
            decided->stage = latest[index];
        for (int32_t i = 0; i < next->input_count + next->implicit_count; i++) {
            if (!next->inputs[i] || !next->inputs[i]->producer)
                continue;
            int32_t *bound = &latest[next->inputs[i]->producer - offered->nodes];
            int32_t needed = decided->stage - (!decided->why_left && needs_cut(stages, next, i));
            if (needed < *bound)
                *bound = needed;
        }
    }
}

claim *claim_nodes(const engine *tenon, const graph *offered, region *memory) {
    staging stages = {offered, NEW(memory, claim, offered->node_count),
                      NEW(memory, bool, offered->node_count)};
    const bool *is_in_8_bit_group = find_8_bit_groups(offered, memory);
    for (int32_t index = 0; index < offered->node_count; index++) {
        const node *next = &offered->nodes[index];
        claim *decided = &stages.claims[index];
        decided->why_left = why_left(tenon, next, memory);
        if (is_in_8_bit_group[index])
            decided->why_left = "the model has 8-bit convolutions, which Tenon lacks";
        decided->stage = earliest_stage(&stages, next);
        for (int32_t i = 0; i < next->input_count + next->implicit_count; i++)
            if (reads_input(next, i) && is_data(&stages, next->inputs[i]))
                stages.depends_on_data[index] = true;
    }
    delay_to_readers(&stages, memory);
    return stages.claims;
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
