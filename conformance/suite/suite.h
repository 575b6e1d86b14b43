/* Generating the cases of one operator and dtype. The same seed and tier always give the same list. */
#ifndef CONFORMANCE_SUITE_SUITE_H
#define CONFORMANCE_SUITE_SUITE_H

#include "conformance/base/words.h"
#include "conformance/data/data.h"

enum { MAX_MODELS = 160 };

/* How many of the costly cases a dtype gets. A run has about the same time for any backend, so one that
 * claims little is checked more deeply. */
typedef enum depth {
    BY_DTYPE = 1, /* The operator's primary dtype is THOROUGH, and the others get a selection. */
    THOROUGH,
    EXHAUSTIVE /* Every variant also comes at the sizes of real models. */
} depth;

typedef struct case_suite {
    tn_context *context;
    const tn_schema *schema;
    const tn_operator *definition; /* Of a vendor's operator. */
    tn_dtype dtype;
    bool full;
    random_source random;
    test_case *cases;
    uint32_t count, capacity;

    /* The calls from which the general cases are derived. See add_model. */
    test_case *models;
    uint32_t model_count;
    test_case (*make)(struct case_suite *suite, shape dims); /* That of add_elementwise, or NULL. */

    const test_case *sample; /* While a vendor's sample is being varied. */
    words problem;           /* Why the cases could not be made, unless it is empty. */
} case_suite;

typedef test_case (*case_maker)(case_suite *suite, shape dims);

/* An empty suite. Free its `cases` afterwards. */
case_suite suite_start(const tn_schema *schema, tn_dtype dtype, bool full, uint64_t seed);

/* ---- For generators ---- */

static inline input_spec uniform_input(tn_dtype dtype, shape dims, double low, double high) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = UNIFORM, .low = low, .high = high};
}

/* Ordinary values are in [-range, range), or from 0 if the dtype has no sign. */
static inline input_spec special_input(tn_dtype dtype, shape dims, double range) {
    bool is_unsigned = tn_dtype_is_unsigned(dtype) || dtype == TN_BOOL;
    return (input_spec){.dtype = dtype,
                        .shape = dims,
                        .filling = SPECIAL,
                        .low = is_unsigned ? 0 : -range,
                        .high = dtype == TN_BOOL ? 1 : range};
}

static inline input_spec literal_input(tn_dtype dtype, shape dims, literals values) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = LITERAL, .literals = values};
}

/* A vector of the values, which are pairs for a complex dtype. */
static inline input_spec literal_vector(tn_dtype dtype, literals values) {
    return literal_input(dtype, SHAPE(values.count >> tn_dtype_is_complex(dtype)), values);
}

/* For cases that several operators share. */
static inline bool is_op(const case_suite *suite, const char *name) {
    return strcmp(suite->schema->name, name) == 0;
}

/* A count or size that depends on the tier. */
static inline int64_t by_tier(const case_suite *suite, int64_t quick, int64_t full) {
    return suite->full ? full : quick;
}

static inline bool one_in(case_suite *suite, int64_t chances) {
    return random_whole(&suite->random, 1, chances) == 1;
}

#define PICK(suite, type, ...)                                                                               \
    (((type[]){__VA_ARGS__})[random_whole(&(suite)->random, 0, COUNT_OF(((type[]){__VA_ARGS__})) - 1)])

void add_case(case_suite *suite, const char *label, test_case test);

/* A case whose first output must start with `values`, within a relative error. */
void add_known(case_suite *suite, test_case test, literals values, double relative);

/* A small, typical call. From its models, every operator gets production shapes, long reductions, special
 * scalars, thread budgets and the cases of a plan's life. Give different lengths to axes that are
 * independent. add_layouts and add_elementwise add models of their own, so call this only for a form that
 * those would miss. */
void add_model(case_suite *suite, test_case test);

/* Each operand in turn in every layout, and all of them at once in random ones. */
void add_layouts(case_suite *suite, test_case test);

/* Each operand in turn with the FAR layout, where its first axis allows. */
void add_far(case_suite *suite, test_case test);

/* After decoys, and from several threads. */
void add_stateful(case_suite *suite, test_case test);

/* Every operand in a random layout, and in place at random where the operator allows it. */
test_case with_random_layouts(case_suite *suite, test_case test);

shape random_shape(case_suite *suite, int32_t min_rank, int32_t max_rank, int64_t longest);

/* For an operator with the attribute "axis": a scalar becomes a vector, and the axis is any, but most often
 * the last. */
test_case along_random_axis(case_suite *suite, input_spec x);

/* Rank `rank`, with a few axes longer than 1. */
shape deep_shape(int32_t rank);

/* One more than twice the widest unrolled vector, in elements. */
int64_t longest_tail(const case_suite *suite);

/* Element counts on both sides of where kernels start threads, tiles and streaming stores. Ends with 0. */
typedef struct length_list {
    int64_t lengths[48];
} length_list;
length_list threshold_sizes(case_suite *suite);

/* Everything above, for an operator whose first input (or output) may have any shape. */
void add_elementwise(case_suite *suite, case_maker make);

#endif
