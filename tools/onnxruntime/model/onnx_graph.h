/* The provider's copy of an ONNX graph, which uses none of ONNX Runtime's types. */
#ifndef PROVIDER_ONNX_GRAPH_H
#define PROVIDER_ONNX_GRAPH_H

#include "graph/base/shape.h"

typedef struct onnx_node onnx_node;

typedef struct onnx_value {
    const char *name;
    int32_t index;       /* Among the values of the graph. */
    tn_dtype dtype;      /* 0 for any type that Tenon lacks. */
    int32_t rank;        /* 0 also if the model does not declare the rank. */
    onnx_node *producer; /* NULL for an input or an initializer. */

    /* For a constant initializer. Once the graph is compiled, either `data` or `weight` has the elements. */
    bool is_constant;
    bool has_4_bits; /* The dtype is i8 or u8, but the elements lie two to a byte. See repack.h. */
    bool is_widened; /* It had 4 bits, and now has 8. */
    shape shape;
    const void *data;
    struct weight *weight;

    bool decides_shape; /* The elements are needed to compile, so they must be folded. */
    bool has_reader;    /* A node of the same partition reads the elements. */
    bool is_output;     /* Of the partition. */
} onnx_value;

typedef struct onnx_attribute {
    const char *name;
    tn_value value; /* None for a tensor, and for any kind that no claimed operator has. */

    /* For a tensor. `element` is NULL unless the tensor has exactly one. */
    tn_dtype dtype;
    const void *element;
} onnx_attribute;

/* An optional input or output that is absent is NULL. */
struct onnx_node {
    const char *name, *type, *domain;
    int32_t version; /* The opset in which the operator last changed. */
    int32_t input_count, implicit_count, output_count, attribute_count;
    onnx_value **inputs; /* Followed by the implicit inputs, which the node's subgraphs read. */
    onnx_value **outputs;
    onnx_attribute *attributes;

    bool has_provider;     /* An earlier provider has taken the node, or any provider at an earlier offer. */
    bool has_cpu_provider; /* That provider is ONNX Runtime's own. */
    const struct onnx_op *op; /* NULL if the provider cannot lower this operator. */
    struct source_record *record;

    /* For a node whose quantised constants repack.h has turned into blocked rows. Otherwise `bits` is 0. */
    struct {
        int64_t bits, depth;
        bool is_transposed; /* The rows are the columns of the original. */
    } repacked;
};

typedef struct onnx_graph {
    int32_t node_count, value_count;
    onnx_node *nodes; /* In topological order. */
} onnx_graph;

/* NULL if the value is absent, or past the last. */
onnx_value *input_of(const onnx_node *consumer, int32_t index);
onnx_value *output_of(const onnx_node *producer, int32_t index);

/* NULL if the input is absent, or if no node makes it. */
const onnx_node *producer_of(const onnx_node *consumer, int32_t input);

/* These two are false for NULL. A node dequantises if it is a DequantizeLinear, or casts or rearranges a
 * weight that one has made. */
bool is_a(const onnx_node *candidate, const char *type);
bool dequantizes(const onnx_node *candidate);

/* Whether any of the node's outputs decides a shape. */
bool decides_a_shape(const onnx_node *producer);

/* NULL if the node has none of that name. */
const onnx_attribute *find_attribute(const onnx_node *owner, const char *name);

/* For an absent attribute these give TN_VALUE_NONE, `otherwise` or false. */
tn_value attribute_value(const onnx_node *owner, const char *name);
int64_t integer_attribute(const onnx_node *owner, const char *name, int64_t otherwise);
double real_attribute(const onnx_node *owner, const char *name, double otherwise);
bool attribute_is(const onnx_node *owner, const char *name, const char *text);

/* For a number of ONNX's TensorProto.DataType. 0 if Tenon lacks that type. */
tn_dtype dtype_of_onnx(int64_t type);

/* For ONNX's 4-bit integers, the 8-bit dtype of the same sign. 0 for any other type. */
tn_dtype dtype_of_4_bits(int64_t type);

/* Those of a constant, whose shape has been read. */
size_t bytes_of(const onnx_value *constant);

/* Counts the users of a session's weights, and frees one that has lost its last. `taken` may be NULL. */
void set_weight(onnx_value *constant, struct weight *taken, struct weight **weights);

#endif
