#include "f16_groups.h"

#include "leavable.h"
#include "precision.h"

/* A node in a union-find forest. The fields after `parent` count only in a group's root. */
typedef struct member {
    struct member *parent;
    bool holds_f32; /* The node's f16 outputs may have more than f16's range and precision. */

    const onnx_value *cut; /* A value that would be rounded, or NULL if the group is undivided. */
    bool must_stay;        /* A node is on a device or an f16-only backend, or may be part of atan2. */
} member;

typedef struct grouping {
    const onnx_graph *offered;
    const claim *claims;
    member *members;
} grouping;

/* With path halving. */
static member *root_of(member *start) {
    while (start->parent != start) {
        start->parent = start->parent->parent;
        start = start->parent;
    }
    return start;
}

static ptrdiff_t index_of(const grouping *groups, const onnx_node *found) {
    return found - groups->offered->nodes;
}

/* Whether the node works on true f16 values, whoever runs the nodes around it. */
static bool rounds_its_operands(const onnx_node *candidate) {
    bool has_other_provider = candidate->has_provider && !candidate->has_cpu_provider;
    return has_other_provider || has_word("Attention QuantizeLinear", candidate->type);
}

/* Whether the node's results are exact in f16 if its inputs are. */
static bool keeps_exact(const onnx_node *candidate) {
    if (candidate->op && is_data_movement(candidate->op))
        return true;
    return has_word("Ceil Compress Floor ReverseSequence Round ScatterElements ScatterND Sign TopK Unique",
                    candidate->type);
}

/* Whether an f16 input of the reader is held in f32. An input counts even if only its shape is read: once
 * Tenon has one reader of a value, ONNX Runtime rounds the value for all its readers. */
static bool reads_f32(const grouping *groups, const onnx_node *reader, int32_t input) {
    const onnx_value *source = reader->inputs[input];
    if (!source || source->dtype != TN_F16 || !source->producer)
        return false;
    if (rounds_its_operands(reader))
        return false;
    return groups->members[index_of(groups, source->producer)].holds_f32;
}

static bool holds_f32(const grouping *groups, const onnx_node *producer) {
    bool has_subgraphs = producer->implicit_count > 0;
    if (has_word("Cast CastLike", producer->type) || has_subgraphs || rounds_its_operands(producer))
        return false;
    if (!keeps_exact(producer))
        return true;

    for (int32_t i = 0; i < producer->input_count; i++)
        if (reads_f32(groups, producer, i))
            return true;
    return false;
}

static void join_to_producers(grouping *groups, const onnx_node *reader) {
    member *self = &groups->members[index_of(groups, reader)];
    *self = (member){.parent = self, .holds_f32 = holds_f32(groups, reader)};
    for (int32_t i = 0; i < reader->input_count; i++)
        if (reads_f32(groups, reader, i))
            root_of(&groups->members[index_of(groups, reader->inputs[i]->producer)])->parent = self;
}

static bool run_together(const claim *a, const claim *b) {
    if (a->unsupported_reason || b->unsupported_reason)
        return a->unsupported_reason && b->unsupported_reason;
    return a->stage == b->stage;
}

/* Sets `must_stay` and `cut` of the reader's group, as far as this reader decides them. */
static void update_root(engine *tenon, grouping *groups, const onnx_node *reader) {
    const claim *reader_claim = &groups->claims[index_of(groups, reader)];
    member *root = root_of(&groups->members[index_of(groups, reader)]);
    if (!reader_claim->unsupported_reason && (!keeps_result_in_f32(tenon, reader) || may_spell_atan2(reader)))
        root->must_stay = true;

    for (int32_t i = 0; i < reader->input_count && !root->cut; i++)
        if (reads_f32(groups, reader, i) &&
            !run_together(reader_claim, &groups->claims[index_of(groups, reader->inputs[i]->producer)]))
            root->cut = reader->inputs[i];
}

bool leave_divided_f16_groups(engine *tenon, const onnx_graph *offered, claim *claims, arena *memory) {
    if (!has_casts(tenon, TN_F16))
        return false;

    grouping groups = {offered, claims, NEW(memory, member, offered->node_count)};
    for (int32_t index = 0; index < offered->node_count; index++)
        join_to_producers(&groups, &offered->nodes[index]);
    for (int32_t index = 0; index < offered->node_count; index++)
        update_root(tenon, &groups, &offered->nodes[index]);

    bool has_left_any = false;
    for (int32_t index = 0; index < offered->node_count; index++) {
        const member *root = root_of(&groups.members[index]);
        if (claims[index].unsupported_reason || !root->cut || root->must_stay)
            continue;
        claims[index].unsupported_reason = format_into(
            memory, "'%s' would be rounded to f16 between partitions; the option round_f16 allows that",
            root->cut->name);
        has_left_any = true;
    }
    return has_left_any;
}
