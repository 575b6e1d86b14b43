/* Terms that call Tenon's operators. Tenon validates each, and gives its shape. */
#ifndef GRAPH_IR_CALLS_H
#define GRAPH_IR_CALLS_H

#include "term.h"

#define PLAIN(op_name) ((operation){.name = (op_name)})
#define WITH(op_name, ...)                                                                                   \
    ((operation){(op_name), (tn_attr[]){__VA_ARGS__}, COUNT_OF(((tn_attr[]){__VA_ARGS__}))})

/* The attributes are copied, but for those that are TN_VALUE_NONE. Their strings must outlive the trace. */
term *call(trace *tracer, operation op, term_list inputs);

/* The same for the operator's first `count` outputs. */
void call_for_outputs(trace *tracer, operation op, term_list inputs, term **outputs, int32_t count);

term *unary(trace *tracer, const char *op, term *x);
term *binary(trace *tracer, const char *op, term *a, term *b);

/* With the number in x's dtype. */
term *with_number(trace *tracer, const char *op, term *x, double number);

/* x itself if it has that dtype. */
term *cast_to(trace *tracer, term *x, tn_dtype dtype);

/* Whether a term, which may be NULL, is a call of this operator. */
bool is_call(const term *tested, const char *op);

/* NULL past the last too. */
term *operand_of(const term *user, int32_t index);

/* TN_VALUE_NONE if the call does not give it. */
tn_value attr_of(const term *called, const char *name);

/* The weight that a call gets as a constant for this input, or NULL. Slices and broadcasts are no constants.
 */
const struct weight *constant_behind(const term *input);

/* The call on row-major tensors. Only constants and those that are known have data. */
void describe_call(const term *called, call_request *described);

#endif
