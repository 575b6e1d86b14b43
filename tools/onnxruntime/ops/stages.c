#include "stages.h"

#include "onnx_op.h"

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
    bool is_ordering = has_word("Greater GreaterOrEqual Less LessOrEqual", tested->type);
    return is_ordering || tested->outputs[0]->dtype == TN_F16;
}

/* Moves such nodes to the first partition that needs them. */
static void delay_to_readers(const staging *stages, arena *memory) {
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

void assign_stages(const graph *offered, claim *claims, arena *memory) {
    staging stages = {offered, claims, NEW(memory, bool, offered->node_count)};
    for (int32_t index = 0; index < offered->node_count; index++) {
        const node *next = &offered->nodes[index];
        claims[index].stage = earliest_stage(&stages, next);
        for (int32_t i = 0; i < next->input_count + next->implicit_count; i++)
            if (reads_input(next, i) && is_data(&stages, next->inputs[i]))
                stages.depends_on_data[index] = true;
    }
    delay_to_readers(&stages, memory);
}
