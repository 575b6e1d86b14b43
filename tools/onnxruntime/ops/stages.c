#include "stages.h"

#include "onnx_op.h"

typedef struct staging {
    const onnx_graph *offered;
    claim *claims;
    bool *depends_on_data; /* For each node, whether it depends on more than constants and shapes. */
} staging;

static const claim *claim_of(const staging *stages, const onnx_node *source) {
    return &stages->claims[source - stages->offered->nodes];
}

static bool is_data(const staging *stages, const onnx_value *candidate) {
    if (!candidate->producer)
        return !candidate->is_constant;
    return stages->depends_on_data[candidate->producer - stages->offered->nodes];
}

/* Whether a claimed node cannot share a partition with the producer of an input. */
static bool needs_cut(const staging *stages, const onnx_node *consumer, int32_t input) {
    const onnx_value *source = consumer->inputs[input];
    if (claim_of(stages, source->producer)->unsupported_reason)
        return true;
    /* A partition's shapes are fixed before it runs. */
    return has_bit(consumer->op->shape_inputs, input) && is_data(stages, source);
}

/* A node that is left has the stage of the last partition before it, or -1 if there is none. */
static int32_t earliest_stage(const staging *stages, const onnx_node *next) {
    bool is_claimed = !claim_of(stages, next)->unsupported_reason;
    int32_t earliest = is_claimed ? 0 : -1;
    for (int32_t i = 0; i < next->input_count + next->implicit_count; i++) {
        if (!next->inputs[i] || !next->inputs[i]->producer)
            continue;
        int32_t stage = claim_of(stages, next->inputs[i]->producer)->stage;
        if (is_claimed && needs_cut(stages, next, i))
            stage++;
        if (stage > earliest)
            earliest = stage;
    }
    return earliest;
}

/* Fusion must see a product's DequantizeLinear and the comparison that feeds a Where, and an f16 value would
 * be rounded on leaving its partition. */
static bool belongs_with_its_reader(const staging *stages, const onnx_node *candidate) {
    if (dequantizes(candidate))
        return true;
    if (!stages->depends_on_data[candidate - stages->offered->nodes])
        return false;
    bool is_ordering = has_word("Greater GreaterOrEqual Less LessOrEqual", candidate->type);
    return is_ordering || candidate->outputs[0]->dtype == TN_F16;
}

/* Sinks each node that belongs with its reader to the first stage that needs the node. */
static void delay_to_readers(const staging *stages, arena *memory) {
    const onnx_graph *offered = stages->offered;
    int32_t *latest = NEW(memory, int32_t, offered->node_count);
    for (int32_t index = 0; index < offered->node_count; index++)
        latest[index] = INT32_MAX;

    for (int32_t index = offered->node_count - 1; index >= 0; index--) {
        const onnx_node *next = &offered->nodes[index];
        claim *own_claim = &stages->claims[index];
        if (!own_claim->unsupported_reason && belongs_with_its_reader(stages, next) &&
            latest[index] < INT32_MAX)
            own_claim->stage = latest[index];

        /* A producer may be as late as this node, or one stage earlier if the two need a cut between them. */
        for (int32_t i = 0; i < next->input_count + next->implicit_count; i++) {
            if (!next->inputs[i] || !next->inputs[i]->producer)
                continue;
            int32_t *bound = &latest[next->inputs[i]->producer - offered->nodes];
            int32_t needed = own_claim->stage;
            if (!own_claim->unsupported_reason && needs_cut(stages, next, i))
                needed--;
            if (needed < *bound)
                *bound = needed;
        }
    }
}

void assign_stages(const onnx_graph *offered, claim *claims, arena *memory) {
    staging stages = {offered, claims, NEW(memory, bool, offered->node_count)};
    for (int32_t index = 0; index < offered->node_count; index++) {
        const onnx_node *next = &offered->nodes[index];
        claims[index].stage = earliest_stage(&stages, next);
        for (int32_t i = 0; i < next->input_count + next->implicit_count; i++)
            if (reads_input(next, i) && is_data(&stages, next->inputs[i]))
                stages.depends_on_data[index] = true;
    }
    delay_to_readers(&stages, memory);
}
