/* Terms whose elements are known while tracing. */
#ifndef GRAPH_IR_KNOWN_H
#define GRAPH_IR_KNOWN_H

#include "term.h"

/* The data is not copied. */
term *known(trace *tracer, tn_dtype dtype, const shape *of, const void *data);

term *known_integers(trace *tracer, const shape *of, const int64_t *items);

/* Host values, converted as `cast` does. */
term *known_as(trace *tracer, tn_dtype dtype, tn_tensor values);
term *known_scalar(trace *tracer, tn_dtype dtype, double number);

/* Makes a new term known, and returns the zeroed memory for its elements. */
void *make_known(trace *tracer, term *computed);

/* Whether a new term is to be computed at once. */
bool should_compute(const trace *tracer, const term *added);

/* The elements of a term that decides a shape, as a tn_list. NULL gives TN_VALUE_NONE. */
tn_value integers_in(trace *tracer, const term *list);

/* The only element of such a term. */
int64_t integer_in(trace *tracer, const term *scalar);
double real_in(trace *tracer, const term *scalar);

bool is_known_scalar(const term *tested);

#endif
