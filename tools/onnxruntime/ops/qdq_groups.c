#include "qdq_groups.h"

#include "leavable.h"
#include "onnx_op.h"

/* Matches QuantizeLinear(middle(DequantizeLinear(...), ...)), and returns `middle`. Otherwise NULL. */
static const onnx_node *operator_before(const onnx_node *last) {
    const onnx_node *middle = is_a(last, "QuantizeLinear") ? producer_of(last, 0) : NULL;
    return middle && is_a(producer_of(middle, 0), "DequantizeLinear") ? middle : NULL;
}

/* Returns whether that changed the node's claim. */
static bool leave(const onnx_graph *offered, claim *claims, const onnx_node *member, const char *reason) {
    claim *own = &claims[member - offered->nodes];
    if (own->unsupported_reason || !is_leavable(member))
        return false;
    own->unsupported_reason = reason;
    return true;
}

/* Whether the node and the producer of this input are in one group. */
static bool joins_producer(const onnx_node *reader, int32_t input) {
    if (input == 0 && operator_before(reader))
        return true;
    return reads_input(reader, input) && dequantizes(producer_of(reader, input));
}

/* If one of two nodes is left, leaves the other. Returns whether that changed a claim. */
static bool leave_together(const onnx_graph *offered, claim *claims, const onnx_node *a, const onnx_node *b) {
    static const char reason[] = "another node of its quantised group is left";
    if (claims[a - offered->nodes].unsupported_reason)
        return leave(offered, claims, b, reason);
    return claims[b - offered->nodes].unsupported_reason && leave(offered, claims, a, reason);
}

void leave_divided_qdq_groups(const onnx_graph *offered, claim *claims) {
    for (bool spreads = true; spreads;) {
        spreads = false;
        for (int32_t index = 0; index < offered->node_count; index++) {
            const onnx_node *reader = &offered->nodes[index];
            for (int32_t i = 0; i < reader->input_count; i++)
                if (joins_producer(reader, i))
                    spreads |= leave_together(offered, claims, reader, producer_of(reader, i));
        }
    }
}
