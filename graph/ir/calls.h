/* Nodes that call Tenon's operators. The core validates each call, and infers its shape. */
#ifndef GRAPH_IR_CALLS_H
#define GRAPH_IR_CALLS_H

#include "node.h"

#define OP(op_name) ((operation){.name = (op_name)})
#define OP_WITH(op_name, ...)                                                                                \
    ((operation){(op_name), (tn_attr[]){__VA_ARGS__}, .attr_count = COUNT_OF(((tn_attr[]){__VA_ARGS__}))})

/* Copies the attributes, and drops any that is TN_VALUE_NONE. Their strings must outlive the trace. */
node *call(trace *tracer, operation op, node_list inputs);

/* As `call`, for the operator's first `count` outputs. */
void call_for_outputs(trace *tracer, operation op, node_list inputs, node **outputs, int32_t count);

node *unary(trace *tracer, const char *op, node *x);
node *binary(trace *tracer, const char *op, node *a, node *b);

/* op(x, number), with the number in x's dtype. */
node *with_scalar(trace *tracer, const char *op, node *x, double number);

/* x itself if it has that dtype. */
node *cast_to(trace *tracer, node *x, tn_dtype dtype);

/* `op` with one attribute set. TN_VALUE_NONE takes it away. */
operation with_attr(trace *tracer, operation op, const char *name, tn_value value);

/* The same call, concat or view as `like`, but for a bitcast, on other operands. */
node *remade(trace *tracer, const node *like, node_list operands);

/* Whether x is a call of this operator. False for NULL. */
bool is_call(const node *x, const char *op);

/* NULL if the operand is absent, or past the last. */
node *operand_of(const node *user, int32_t index);

/* TN_VALUE_NONE if the call does not set the attribute. */
tn_value attr_of(const node *call_node, const char *name);

#endif
