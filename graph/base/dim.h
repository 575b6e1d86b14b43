/* Symbolic sizes. A graph is traced on one set of inputs, but each size also keeps an expression of the
 * inputs' lengths. Asking anything of a size records a guard: that the answer stays the same. What was
 * compiled is then right for every set of inputs that passes the guards.
 *
 * A dim is a struct so that C's own comparisons do not compile, and so no guard can be forgotten. */
#ifndef GRAPH_BASE_DIM_H
#define GRAPH_BASE_DIM_H

#include "memory.h"

typedef struct dim {
    int64_t traced;    /* The value in the trace. It may go into a message, but must decide nothing. */
    struct expr *expr; /* NULL for a constant. */
} dim;

static inline dim fixed(int64_t value) {
    return (dim){value, NULL};
}

/* The expressions and guards of one trace, in an order in which they can be evaluated. */
typedef struct shape_env {
    arena *memory;
    struct expr *first, *last;
    int32_t count;
    struct expr **buckets; /* For hash-consing, and needed only while tracing. */
} shape_env;

void shape_env_start(shape_env *env, arena *memory, arena *scratch);

/* The word at `position` of the key that shape_env_evaluate gets. */
dim symbol_at(shape_env *env, int32_t position, int64_t traced);

/* Sets the values of the first `count` expressions. False if a guard fails, or if any arithmetic overflows.
 */
bool shape_env_evaluate(const shape_env *env, int32_t count, const int64_t *key, int64_t *values);

/* `values` is from shape_env_evaluate, or is NULL for the traced value. */
int64_t dim_value(dim size, const int64_t *values);

/* ---- Arithmetic. ---- */

/* Results wrap, a quotient is truncated, and a division by 0 gives 0. An overflow in the trace specialises
 * the operands. */

dim dim_add(dim a, dim b);
dim dim_sub(dim a, dim b);
dim dim_mul(dim a, dim b);
dim dim_div(dim a, dim b);

/* ---- Questions, each of which records its guard ---- */

bool dim_equal(dim a, dim b);
bool dim_less(dim a, dim b);
bool dim_divides(dim divisor, dim whole);

static inline bool dim_is(dim size, int64_t value) {
    return dim_equal(size, fixed(value));
}

/* Guards that two sizes are equal, if they are in the trace. Otherwise it returns false, and guards nothing.
 */
static inline bool assume_equal_if_traced_so(dim a, dim b) {
    return a.traced == b.traced && dim_equal(a, b);
}

/* Whether each of a[] equals its b[]. For a false answer, one pair is enough to guard. */
bool dims_equal(const dim *a, const dim *b, int32_t count);

/* Guards the value itself, so that any other value needs another compile. */
int64_t specialize(dim size);

/* As specialize, but only for 0 and 1. Nearly every decision tests for those. */
dim specialize_0_and_1(dim size);

/* Whether the guards so far leave only one value. */
bool is_fixed(dim size);

/* ---- Lists of dims, and functions of them ---- */

enum { MAX_LIST_WORDS = 2048 };

/* Hash-consed, so equal lists of one trace are the same object. */
typedef struct dim_list {
    int32_t count;
    const dim *items;
    void *memo; /* For the one caller that makes such lists, which start with a tag of their own. */
} dim_list;

dim_list *intern_list(shape_env *env, const dim *items, int32_t count);
void evaluate_list(const dim_list *list, const int64_t *values, int64_t *words);

bool is_fixed_list(const dim_list *list);

/* Computes `count` results, or returns false, which counts as a failed guard. */
typedef bool dim_function(const void *context, const int64_t *arguments, int32_t count, int64_t *results);

/* For what the arithmetic above cannot express. `results` come in as constants with the traced values, and go
 * out symbolic. A list serves only one function. */
void dim_apply(shape_env *env, dim_function *function, const void *context, dim_list *arguments,
               int32_t count, dim *results);

#endif
