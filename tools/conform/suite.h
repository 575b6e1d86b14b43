/* Generating the cases of one operator and dtype. The same seed and tier always give the same list. */
#ifndef CONFORM_SUITE_H
#define CONFORM_SUITE_H

#include "judge.h"

typedef struct suite {
    const char *op;
    tn_dtype dtype;
    bool full;
    random_source random;
    test_case *cases;
    uint32_t count, capacity;
} suite;

typedef struct op_cases {
    const char *op;
    void (*generate)(suite *to);

    /* Optional. The default is judge_exact on every output. */
    bool (*judge)(const trial *on);

    /* For inputs whose filling is CUSTOM. */
    void (*fill)(const test_case *of, const tn_tensor *input, random_source *random);
} op_cases;

#define OP(name) extern const op_cases name##_cases;
#include "cases/list.h"
#undef OP
#define OP_CASES(name, ...) const op_cases name##_cases = {.op = #name, __VA_ARGS__}

/* NULL for an operator that is newer than this tool. */
const op_cases *cases_for(const char *op);

/* Free `cases` afterwards. */
suite suite_generate(const char *op, tn_dtype dtype, bool full, uint64_t seed);

/* ---- For generators ---- */

static inline input_spec uniform_input(tn_dtype dtype, shape of, double low, double high) {
    return (input_spec){.dtype = dtype, .shape = of, .filling = UNIFORM, .low = low, .high = high};
}

/* Ordinary values are in [-range, range), or from 0 if the dtype has no sign. */
static inline input_spec special_input(tn_dtype dtype, shape of, double range) {
    bool is_unsigned = dtype == TN_U8 || dtype == TN_BOOL;
    return (input_spec){.dtype = dtype,
                        .shape = of,
                        .filling = SPECIAL,
                        .low = is_unsigned ? 0 : -range,
                        .high = dtype == TN_BOOL ? 1 : range};
}

static inline input_spec literal_input(tn_dtype dtype, shape of, literals values) {
    return (input_spec){.dtype = dtype, .shape = of, .filling = LITERAL, .literals = values};
}

/* A vector of the values, which are pairs for a complex dtype. */
static inline input_spec literal_vector(tn_dtype dtype, literals values) {
    return literal_input(dtype, SHAPE(values.count >> tn_dtype_is_complex(dtype)), values);
}

static inline bool is(const char *op, const char *name) {
    return strcmp(op, name) == 0;
}

static inline bool one_in(suite *to, int64_t chances) {
    return random_whole(&to->random, 1, chances) == 1;
}

#define PICK(to, type, ...)                                                                                  \
    (((type[]){__VA_ARGS__})[random_whole(&(to)->random, 0, COUNT_OF(((type[]){__VA_ARGS__})) - 1)])

void add_case(suite *to, const char *label, test_case made);

/* Each operand in turn in every layout, and all of them at once in random ones. */
void add_layouts(suite *to, test_case made);

/* Each operand in turn with the FAR layout, where its first axis allows. */
void add_far(suite *to, test_case made);

/* After decoys, and from several threads. */
void add_stateful(suite *to, test_case made);

/* Every operand in a random layout, and in place at random where the operator allows it. */
test_case with_random_layouts(suite *to, test_case made);

shape random_shape(suite *to, int32_t least_rank, int32_t most_rank, int64_t longest);

/* Rank `rank`, with a few axes longer than 1. */
shape deep_shape(int32_t rank);

/* One more than twice the widest unrolled vector, in elements. */
int64_t longest_tail(const suite *to);

/* Element counts on both sides of where kernels start threads, tiles and streaming stores. Ends with 0. */
typedef struct sizes {
    int64_t of[48];
} sizes;
sizes threshold_sizes(suite *to);

/* Everything above, for an operator whose first input (or output) may have any shape. */
void add_elementwise(suite *to, test_case (*make)(suite *to, shape of));

#endif
