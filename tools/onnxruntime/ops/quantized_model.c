#include "quantized_model.h"

#include <string.h>

static bool is_a(const node *tested, const char *type) {
    return tested && strcmp(tested->type, type) == 0;
}

static const node *producer_of(const node *consumer, int32_t input) {
    return input_of(consumer, input) ? consumer->inputs[input]->producer : NULL;
}

/* The operator of the group that a node ends, or NULL. */
static const node *operator_before(const node *last) {
    const node *middle = is_a(last, "QuantizeLinear") ? producer_of(last, 0) : NULL;
    return middle && is_a(producer_of(middle, 0), "DequantizeLinear") ? middle : NULL;
}

const bool *find_8_bit_groups(const graph *offered, arena *memory) {
    const node *nodes = offered->nodes, *end = nodes + offered->node_count;
    bool *is_in_group = NEW(memory, bool, offered->node_count);
    bool has_convolution = false;
    for (const node *last = nodes; last < end; last++)
        has_convolution |= is_a(operator_before(last), "Conv");
    for (const node *last = nodes; last < end && has_convolution; last++) {
        const node *middle = operator_before(last);
        if (!middle)
            continue;
        is_in_group[last - nodes] = is_in_group[middle - nodes] = true;
        for (int32_t i = 0; i < middle->input_count; i++)
            if (is_a(producer_of(middle, i), "DequantizeLinear"))
                is_in_group[producer_of(middle, i) - nodes] = true;
    }
    return is_in_group;
}
