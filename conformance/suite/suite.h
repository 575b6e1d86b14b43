/* Generating the cases of one operator and dtype. The same seed and tier always give the same list. */
#ifndef CONFORMANCE_SUITE_SUITE_H
#define CONFORMANCE_SUITE_SUITE_H

#include "conformance/base/words.h"
#include "conformance/data/data.h"

enum { MAX_BASE_CASES = 160 };

/* How many of the costly cases a dtype gets. A run should take about the same time for any backend, so a
 * backend that claims little is checked more deeply. */
typedef enum depth {
    BY_DTYPE = 1, /* The operator's primary dtype is THOROUGH, and the others get a selection. */
    THOROUGH,     /* Every dtype gets all kinds of costly cases. */
    EXHAUSTIVE    /* Every variant also comes at the sizes of real models. */
} depth;

typedef struct case_suite {
    tn_context *context;
    const tn_schema *schema;
    const tn_operator *definition; /* Of a vendor's operator. */
    const struct op_check *check;
    tn_dtype dtype;
    bool full;
    depth depth;

    /* Of the backend's kernel. A combination uses nothing newer, since a refused case covers no triple. */
    uint32_t kernel_version;
    random_source random;
    test_case *cases;
    uint32_t count, capacity;

    /* The cases from which conformance/derive makes more. See add_base_case. */
    test_case *base_cases;
    uint32_t base_case_count;
    test_case (*make)(struct case_suite *suite,
                      shape dims); /* The function that add_elementwise was given, or NULL. */

    const test_case *sample; /* While a vendor's sample is being varied. */
    words problem;           /* Empty, unless the cases could not be made. */
} case_suite;

/* Makes a case of the given shape, with any other choices at random. */
typedef test_case (*case_maker)(case_suite *suite, shape dims);

/* An empty suite. Free its `cases` afterwards. */
case_suite suite_start(const tn_schema *schema, tn_dtype dtype, bool full, uint64_t seed);

/* ---- For generators ---- */

static inline input_spec uniform_input(tn_dtype dtype, shape dims, double low, double high) {
    return (input_spec){.dtype = dtype, .shape = dims, .filling = UNIFORM, .low = low, .high = high};
}

/* An input with special values among ordinary values. The ordinary values are in [-range, range), or start at
 * 0 if the dtype has no sign. */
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

/* True with probability 1 / `chances`. */
static inline bool one_in(case_suite *suite, int64_t chances) {
    return random_integer(&suite->random, 1, chances) == 1;
}

/* One of the listed values, at random. */
#define PICK(suite, type, ...)                                                                               \
    (((type[]){__VA_ARGS__})[random_integer(&(suite)->random, 0, COUNT_OF(((type[]){__VA_ARGS__})) - 1)])

/* A label says what a case is for, and `tenon conform --label` selects by it. Write each label as LABEL of a
 * string literal. The build collects those into labels.h, so the command takes exactly the labels that the
 * generators use. */
typedef struct case_label {
    const char *name;
} case_label;
#define LABEL(literal) ((case_label){"" literal})

void add_case(case_suite *suite, case_label label, test_case test);

/* A case whose first output must start with `values`, within a relative error. */
void add_known(case_suite *suite, test_case test, literals values, double relative);

/* Registers a base case: a small, typical call, which is not run itself. From its base cases an operator gets
 * production shapes, long reductions, special scalars, thread budgets and the cases of a plan's life. Give
 * different lengths to axes that are independent. add_layouts and add_elementwise register base cases too, so
 * call this only for a shape class or a mode that they would miss. */
void add_base_case(case_suite *suite, test_case test);

/* Catches a kernel that assumes dense or aligned operands. Each operand in turn takes every layout, and then
 * all of them take random layouts at once. */
void add_layouts(case_suite *suite, test_case test);

/* The same cases, from a call that is no base case, since its lengths depend on each other. */
void add_layout_cases(case_suite *suite, test_case test);

/* Catches 32-bit offsets. Each operand in turn takes the FAR layout, where its first axis allows. */
void add_far(case_suite *suite, test_case test);

/* Catches state that is kept outside the plan, or is changed by a run. The case runs after decoy calls, and
 * from several threads. */
void add_stateful(case_suite *suite, test_case test);

/* A copy of the case with every operand in a random layout, and sometimes in place if the operator allows
 * that. */
test_case with_random_layouts(case_suite *suite, test_case test);

/* Above rank 2, at most one axis is as long as `max_length`, and the others are short. */
shape random_shape(case_suite *suite, int32_t min_rank, int32_t max_rank, int64_t max_length);

/* For an operator with the attribute "axis": a case on `x` along a random axis, most often the last. A scalar
 * `x` becomes a vector. */
test_case along_random_axis(case_suite *suite, input_spec x);

/* A shape of a high rank whose lengths are all 1 or 2. */
shape deep_shape(int32_t rank);

/* One more than twice the widest unrolled vector, in elements. */
int64_t longest_tail(const case_suite *suite);

/* Element counts on both sides of where kernels start threads, tiles and streaming stores. The list ends with
 * 0. */
typedef struct length_list {
    int64_t lengths[48];
} length_list;
length_list threshold_sizes(case_suite *suite);

/* All the standard cases, for an operator whose first input (or whose output, if it has no input) may have
 * any shape. */
void add_elementwise(case_suite *suite, case_maker make);

#endif
