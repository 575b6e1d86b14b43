#include "f16_groups.h"

#include <string.h>

#include "precision.h"

/* A node in a union-find forest. The fields after `parent` count only in a group's root. */
typedef struct member {
    struct member *parent;
    bool holds_f32; /* The node's f16 outputs may have more than f16's range and precision. */

    const value *cut; /* One that would be rounded. NULL if the group is in one place. */
    bool must_stay;   /* A device or an f16-only backend has one of its nodes, or it spells atan2. */
} member;

typedef struct grouping {
    const graph *offered;
    const claim *claims;
    member *members;
} grouping;

static member *root_of(member *start) {
    while (start->parent != start) {
        start->parent = start->parent->parent;
        start = start->parent;
    }
    return start;
}

static ptrdiff_t index_of(const grouping *groups, const node *found) {
    return found - groups->offered->nodes;
}

/* Whether the node works on true f16 values, whoever runs the nodes around it. */
static bool rounds_its_operands(const node *tested) {
    bool has_other_provider = tested->has_provider && !tested->has_cpu_provider;
    return has_other_provider || has_word("Attention QuantizeLinear", tested->type);
}

/* Whether the node's results are exact in f16 if its inputs are. */
static bool keeps_exact(const node *tested) {
    if (tested->op)
        return only_moves(tested->op);
    return has_word(
        "Ceil Compress Floor GatherElements ReverseSequence Round ScatterElements ScatterND Sign TopK Unique",
        tested->type);
}

/* PyTorch's spelling of atan2 is NaN at the origin unless we fuse it, which is worse than any rounding. */
static bool may_spell_atan2(const node *tested) {
    const node *argument = strcmp(tested->type, "Atan") == 0 ? tested->inputs[0]->producer : NULL;
    return argument && strcmp(argument->type, "Div") == 0;
}

/* Whether one of the reader's f16 inputs is held in f32. It counts even if only its shape is read: ONNX
 * Runtime rounds a value for all its readers once one of them is ours. */
static bool reads_f32(const grouping *groups, const node *reader, int32_t input) {
    const value *source = reader->inputs[input];
    if (!source || source->dtype != TN_F16 || !source->producer)
        return false;
    if (rounds_its_operands(reader))
        return false;
    return groups->members[index_of(groups, source->producer)].holds_f32;
}

static bool holds_f32(const grouping *groups, const node *producer) {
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

static void join_to_producers(grouping *groups, const node *reader) {
    member *own = &groups->members[index_of(groups, reader)];
    *own = (member){.parent = own, .holds_f32 = holds_f32(groups, reader)};
    for (int32_t i = 0; i < reader->input_count; i++)
        if (reads_f32(groups, reader, i))
            root_of(&groups->members[index_of(groups, reader->inputs[i]->producer)])->parent = own;
}

static bool are_in_one_place(const claim *a, const claim *b) {
    if (a->why_left || b->why_left)
        return a->why_left && b->why_left;
    return a->stage == b->stage;
}

static void note_in_root(const engine *tenon, grouping *groups, const node *reader) {
    const claim *decided = &groups->claims[index_of(groups, reader)];
    member *root = root_of(&groups->members[index_of(groups, reader)]);
    if (!decided->why_left && (!keeps_result_in_f32(tenon, reader) || may_spell_atan2(reader)))
        root->must_stay = true;
    for (int32_t i = 0; i < reader->input_count && !root->cut; i++)
        if (reads_f32(groups, reader, i) &&
            !are_in_one_place(decided, &groups->claims[index_of(groups, reader->inputs[i]->producer)]))
            root->cut = reader->inputs[i];
}

bool leave_divided_f16_groups(const engine *tenon, const graph *offered, claim *claims, arena *memory) {
    if (!has_casts(tenon, TN_F16))
        return false;
    grouping groups = {offered, claims, NEW(memory, member, offered->node_count)};
    for (int32_t index = 0; index < offered->node_count; index++)
        join_to_producers(&groups, &offered->nodes[index]);
    for (int32_t index = 0; index < offered->node_count; index++)
        note_in_root(tenon, &groups, &offered->nodes[index]);

    bool has_left_any = false;
    for (int32_t index = 0; index < offered->node_count; index++) {
        const member *root = root_of(&groups.members[index]);
        if (claims[index].why_left || !root->cut || root->must_stay)
            continue;
        claims[index].why_left = format_into(
            memory, "'%s' would be rounded to f16 between partitions; the option round_f16 allows that",
            root->cut->name);
        has_left_any = true;
    }
    return has_left_any;
}
