#include "islands.h"

#include "leavable.h"
#include "onnx_op.h"

enum { MANY_PARTITIONS = 100, MIN_LIGHT_NODES = 8 };

typedef struct island {
    int32_t nodes;
    bool must_stay;
} island;

static bool keeps_its_island(const onnx_node *candidate) {
    bool is_heavy = has_word("Attention Conv DFT Gemm MatMul MatMulInteger STFT", candidate->type);
    return is_heavy || may_spell_atan2(candidate) || !is_leavable(candidate);
}

bool leave_tiny_islands(const onnx_graph *offered, claim *claims, arena *memory) {
    island *islands = NEW(memory, island, offered->node_count);
    int32_t partitions = 0;
    for (int32_t index = 0; index < offered->node_count; index++) {
        if (claims[index].unsupported_reason)
            continue;
        island *home = &islands[claims[index].stage];
        partitions += home->nodes == 0;
        home->nodes++;
        home->must_stay |= keeps_its_island(&offered->nodes[index]);
    }
    if (partitions <= MANY_PARTITIONS)
        return false;

    const char *reason = format_into(memory, "it would be in a tiny partition, one of %d", partitions);
    bool has_left_any = false;
    for (claim *each = claims; each < claims + offered->node_count; each++) {
        if (each->unsupported_reason)
            continue;
        const island *home = &islands[each->stage];
        if (home->must_stay || home->nodes >= MIN_LIGHT_NODES)
            continue;
        each->unsupported_reason = reason;
        has_left_any = true;
    }
    return has_left_any;
}
