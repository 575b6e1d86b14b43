#include "onnx_graph.h"

#include <string.h>

#include "graph/ir/weights.h"

onnx_value *input_of(const onnx_node *consumer, int32_t index) {
    return index < consumer->input_count ? consumer->inputs[index] : NULL;
}

onnx_value *output_of(const onnx_node *producer, int32_t index) {
    return index < producer->output_count ? producer->outputs[index] : NULL;
}

bool decides_a_shape(const onnx_node *producer) {
    for (int32_t i = 0; i < producer->output_count; i++)
        if (producer->outputs[i] && producer->outputs[i]->decides_shape)
            return true;
    return false;
}

const onnx_attribute *find_attribute(const onnx_node *owner, const char *name) {
    for (int32_t i = 0; i < owner->attribute_count; i++)
        if (strcmp(owner->attributes[i].name, name) == 0)
            return &owner->attributes[i];
    return NULL;
}

tn_value attribute_value(const onnx_node *owner, const char *name) {
    const onnx_attribute *found = find_attribute(owner, name);
    return found ? found->value : tn_none();
}

int64_t integer_attribute(const onnx_node *owner, const char *name, int64_t otherwise) {
    tn_value found = attribute_value(owner, name);
    return found.type == TN_VALUE_I64 ? found.i : otherwise;
}

double real_attribute(const onnx_node *owner, const char *name, double otherwise) {
    tn_value found = attribute_value(owner, name);
    return found.type == TN_VALUE_F64 ? found.f : otherwise;
}

bool attribute_is(const onnx_node *owner, const char *name, const char *text) {
    tn_value found = attribute_value(owner, name);
    return found.type == TN_VALUE_STRING && strcmp(found.string, text) == 0;
}

tn_dtype dtype_of_onnx(int64_t type) {
    static const tn_dtype dtypes[] = {
        [1] = TN_F32, [2] = TN_U8,   [3] = TN_I8,   [4] = TN_U16,  [5] = TN_I16,  [6] = TN_I32,
        [7] = TN_I64, [9] = TN_BOOL, [10] = TN_F16, [11] = TN_F64, [16] = TN_BF16};
    return (uint64_t)type < COUNT_OF(dtypes) ? dtypes[type] : 0;
}

tn_dtype dtype_of_4_bits(int64_t type) {
    static const tn_dtype dtypes[] = {[21] = TN_U8, [22] = TN_I8};
    return (uint64_t)type < COUNT_OF(dtypes) ? dtypes[type] : 0;
}

size_t bytes_of(const onnx_value *constant) {
    size_t bytes = (size_t)specialize(dense_bytes(constant->dtype, &constant->shape));
    return constant->has_4_bits ? (bytes + 1) / 2 : bytes;
}

void set_weight(onnx_value *constant, weight *taken, weight **weights) {
    if (taken)
        taken->users++;
    if (constant->weight && --constant->weight->users == 0)
        weight_remove(weights, constant->weight);
    constant->weight = taken;
}

bool is_a(const onnx_node *candidate, const char *type) {
    return candidate && strcmp(candidate->type, type) == 0;
}

const onnx_node *producer_of(const onnx_node *consumer, int32_t input) {
    return input_of(consumer, input) ? consumer->inputs[input]->producer : NULL;
}

bool dequantizes(const onnx_node *candidate) {
    /* Exporters put a few such nodes between a weight's DequantizeLinear and its product. */
    enum { MAX_REARRANGEMENTS = 4 };
    int32_t passed = 0;
    while (is_a(candidate, "Cast") || is_a(candidate, "Reshape") || is_a(candidate, "Transpose")) {
        if (++passed > MAX_REARRANGEMENTS)
            return false;
        candidate = producer_of(candidate, 0);
    }
    return is_a(candidate, "DequantizeLinear") && (passed == 0 || candidate->inputs[0]->is_constant);
}
