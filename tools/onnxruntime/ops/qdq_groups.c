#include "qdq_groups.h"

#include <string.h>

static bool is_a(const onnx_node *candidate, const char *type) {
    return candidate && strcmp(candidate->type, type) == 0;
}

static const onnx_node *producer_of(const onnx_node *consumer, int32_t input) {
    return input_of(consumer, input) ? consumer->inputs[input]->producer : NULL;
}

/* Matches QuantizeLinear(middle(DequantizeLinear(...), ...)), and returns `middle`. Otherwise NULL. */
static const onnx_node *operator_before(const onnx_node *last) {
    const onnx_node *middle = is_a(last, "QuantizeLinear") ? producer_of(last, 0) : NULL;
    return middle && is_a(producer_of(middle, 0), "DequantizeLinear") ? middle : NULL;
}

const bool *find_qdq_groups(const onnx_graph *offered, arena *memory) {
    const onnx_node *nodes = offered->nodes;
    const onnx_node *end = nodes + offered->node_count;
    bool *is_in_group = NEW(memory, bool, offered->node_count);

    bool has_convolution = false;
    for (const onnx_node *last = nodes; last < end; last++)
        has_convolution |= is_a(operator_before(last), "Conv");

    for (const onnx_node *last = nodes; last < end && has_convolution; last++) {
        const onnx_node *middle = operator_before(last);
        if (!middle)
            continue;
        is_in_group[last - nodes] = is_in_group[middle - nodes] = true;
        for (int32_t i = 0; i < middle->input_count; i++)
            if (is_a(producer_of(middle, i), "DequantizeLinear"))
                is_in_group[producer_of(middle, i) - nodes] = true;
    }
    return is_in_group;
}
