#include "f16_groups.h"

#include <string.h>

#include "precision.h"

/* A node in a union-find forest. The fields after `parent` count only in a group's root. */
typedef struct member {
    struct member *parent;
    bool holds_f32; /* The node's f16 outputs may have more than f16's range and precision. */

    const value *cut;   /* One that would be rounded. NULL if the group is in one place. */
    bool rounds_anyway; /* A device or an f16-only backend has one of its nodes. */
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

/* Whether the reader computes with the f32 that stands for one of its f16 inputs. */
static bool reads_f32(const grouping *groups, const node *reader, int32_t input) {
    const value *source = reader->inputs[input];
    if (!reads_input(reader, input) || source->dtype != TN_F16 || !source->producer)
        return false;
    if (reader->has_provider || (reader->op && reader->op->wants_declared_dtypes))
        return false;
    return groups->members[index_of(groups, source->producer)].holds_f32;
}

static bool holds_f32(const grouping *groups, const node *producer) {
    bool is_cast = strcmp(producer->type, "Cast") == 0 || strcmp(producer->type, "CastLike") == 0;
    bool has_subgraphs = producer->implicit_count > 0;
    if (is_cast || has_subgraphs || producer->has_provider)
        return false;
    if (!producer->op || !only_moves(producer->op))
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
    if (!decided->why_left && !keeps_result_in_f32(tenon, reader))
        root->rounds_anyway = true;
    for (int32_t i = 0; i < reader->input_count && !root->cut; i++)
        if (reads_f32(groups, reader, i) &&
            !are_in_one_place(decided, &groups->claims[index_of(groups, reader->inputs[i]->producer)]))
            root->cut = reader->inputs[i];
}

bool leave_divided_f16_groups(const engine *tenon, const graph *offered, claim *claims, region *memory) {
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
        if (claims[index].why_left || !root->cut || root->rounds_anyway)
            continue;
        claims[index].why_left = region_format(
            memory, "'%s' would be rounded to f16 between partitions; the option round_f16 allows that",
            root->cut->name);
        has_left_any = true;
    }
    return has_left_any;
}
