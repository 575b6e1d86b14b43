/* An ONNX graph, in the provider's own terms. */
#ifndef PROVIDER_GRAPH_H
#define PROVIDER_GRAPH_H

#include "graph/base/shape.h"

typedef struct node node;

typedef struct value {
    const char *name;
    int32_t index;  /* In its graph. */
    tn_dtype dtype; /* 0 for any type that Tenon lacks. */
    int32_t rank;   /* 0 also if it is not known. */
    node *producer; /* NULL for an input or an initializer. */

    /* Of a constant initializer. Once a graph is compiled, either `data` or `weight` has its elements. */
    bool is_constant;
    shape shape;
    const void *data;
    struct weight *weight;

    bool decides_shape; /* Its elements are needed before anything runs. */
    bool has_reader;    /* In its partition. */
    bool is_output;     /* Of its partition. */
} value;

typedef struct attribute {
    const char *name;
    tn_value value; /* None for a tensor, and for any kind that no operator of ours has. */

    /* A tensor of one element. */
    tn_dtype dtype;
    const void *element;
} attribute;

/* An optional input or output that is absent is NULL. */
struct node {
    const char *name, *type, *domain;
    int32_t version; /* The opset in which its operator last changed. */
    int32_t input_count, implicit_count, output_count, attribute_count;
    value **inputs; /* After them come the implicit ones, which its subgraphs read. */
    value **outputs;
    attribute *attributes;

    bool has_provider;        /* A provider has taken it: an earlier one, or any at an earlier offer. */
    bool has_cpu_provider;    /* That provider is ONNX Runtime's own. */
    const struct onnx_op *op; /* NULL if we do not have it. */
    struct node_record *record;
};

typedef struct graph {
    int32_t node_count, value_count;
    node *nodes; /* Each comes after its producers. */
} graph;

/* Both give NULL past the last too. */
value *input_of(const node *consumer, int32_t index);
value *output_of(const node *producer, int32_t index);

/* Whether any of its outputs does. */
bool decides_a_shape(const node *producer);

/* NULL if the node has none of that name. */
const attribute *find_attribute(const node *owner, const char *name);

/* TN_VALUE_NONE, or the default, if it has none. */
tn_value attribute_value(const node *owner, const char *name);
int64_t integer_attribute(const node *owner, const char *name, int64_t otherwise);
double real_attribute(const node *owner, const char *name, double otherwise);
bool attribute_is(const node *owner, const char *name, const char *text);

/* For a number of ONNX's TensorProto.DataType. 0 if Tenon lacks that type. */
tn_dtype dtype_of_onnx(int64_t type);

#endif
