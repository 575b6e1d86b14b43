#include "islands.h"

#include "leavable.h"
#include "onnx_op.h"

enum { MANY_PARTITIONS = 100, TOO_MANY_PARTITIONS = 1000, MIN_LIGHT_NODES = 8 };

typedef struct island {
    int32_t nodes;
    bool is_heavy, must_stay;
} island;

static void add_to_island(island *home, const onnx_node *member) {
    home->nodes++;

    /* The operators on 8 bits need no entry, since they are not leavable. */
    home->is_heavy |= has_word("Attention Conv ConvTranspose DFT FusedMatMul Gemm "
                               "GroupQueryAttention MatMul MatMulNBits MultiHeadAttention STFT",
                               member->type);
    home->must_stay |= may_spell_atan2(member) || !is_leavable(member);
}

bool leave_tiny_islands(const onnx_graph *offered, claim *claims, arena *memory) {
    island *islands = NEW(memory, island, offered->node_count);
    int32_t partitions = 0;
    for (int32_t index = 0; index < offered->node_count; index++) {
        if (claims[index].unsupported_reason)
            continue;
        island *home = &islands[claims[index].stage];
        partitions += home->nodes == 0;
        add_to_island(home, &offered->nodes[index]);
    }
    if (partitions <= MANY_PARTITIONS)
        return false;

    const char *reason = format_into(memory, "it would be in a tiny partition, one of %d", partitions);
    bool has_left_any = false;
    for (claim *each = claims; each < claims + offered->node_count; each++) {
        if (each->unsupported_reason)
            continue;
        const island *home = &islands[each->stage];
        bool is_worth_loading = home->is_heavy && partitions <= TOO_MANY_PARTITIONS;
        if (home->must_stay || is_worth_loading || home->nodes >= MIN_LIGHT_NODES)
            continue;
        each->unsupported_reason = reason;
        has_left_any = true;
    }
    return has_left_any;
}
