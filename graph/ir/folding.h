/* Constant folding: nodes whose elements are computed while tracing. An element may be symbolic, as those of
 * a Shape are. */
#ifndef GRAPH_IR_FOLDING_H
#define GRAPH_IR_FOLDING_H

#include "node.h"

/* The data is row-major, and is not copied. The shape is specialised. */
node *folded(trace *tracer, tn_dtype dtype, const shape *dims, const void *data);

/* The elements are words: see load_word. */
node *folded_words(trace *tracer, tn_dtype dtype, const shape *dims, const dim *elements);

/* The number is converted as `cast` does. */
node *folded_scalar(trace *tracer, tn_dtype dtype, double number);

/* A vector of start, start + step, ..., given as words. It is folded only if it is short. */
node *range(trace *tracer, tn_dtype dtype, dim count, dim start, dim step);

/* The same elements, in row-major order. */
node *range_of_shape(trace *tracer, tn_dtype dtype, const shape *dims, dim start, dim step);

/* Writes a range's elements. */
void fill_range(void *elements, tn_dtype dtype, int64_t count, int64_t start, int64_t step);

/* ---- Folding a node that was just added ---- */

/* Whether x is folded. Where folding is required, this first folds a RANGE. */
bool is_folded_operand(trace *tracer, node *x);

/* Whether the node has only folded operands, and is small enough to fold or must be folded. */
bool should_fold(trace *tracer, const node *added);

/* Turns the node into a FOLDED one, and returns zeroed memory for its elements. */
void *mark_folded(trace *tracer, node *added);

/* Gives a FOLDED node its words, which must agree with its data and must last. */
void set_elements(node *x, const dim *elements);

/* ---- Reading a folded node ---- */

int64_t folded_count(const node *x);

/* The elements as words. */
const dim *elements_of(trace *tracer, const node *x);

bool has_symbolic_elements(const node *x);
void specialize_elements(const node *x);

/* A list of integers, which may be symbolic. */
typedef struct size_list {
    bool is_given;
    uint32_t count;
    const dim *items;
} size_list;

/* The functions below fail for any node but a folded one or a RANGE. NULL gives a list that is not given. */
size_list sizes_in(trace *tracer, node *list);

/* As elements_of, and not for NULL. */
const dim *known_elements(trace *tracer, node *source);

/* The only element of a node, as a word. */
dim word_in(trace *tracer, node *scalar);

/* These specialise the elements. integers_in gives a tn_list, or TN_VALUE_NONE for NULL. */
tn_value integers_in(trace *tracer, node *list);
int64_t integer_in(trace *tracer, node *scalar);

/* Whether x is folded and has one element, at any rank, which is not symbolic. False for NULL. */
bool is_folded_scalar(const node *x);

/* For a node of which is_folded_scalar holds. */
double scalar_value(const node *x);

#endif
