/* How an operator is checked: its cases, its tolerance and its benchmark shapes. Each operator defines these
 * with OP_CHECK, in a file under conformance/ops. */
#ifndef CONFORMANCE_SUITE_OP_CHECK_H
#define CONFORMANCE_SUITE_OP_CHECK_H

#include "conformance/compare/dense_call.h"
#include "conformance/data/geometry.h"
#include "suite.h"

typedef struct benchmark {
    const char *dtypes; /* Those that `tenon bench` shows, such as "f32 bf16". */
    const char *call;   /* As call_text.h reads it. */
} benchmark;

typedef struct op_check {
    const char *op;
    void (*generate)(case_suite *suite);

    /* Optional. Adds the cases of combinations.h. The default is add_elementwise_combinations. */
    void (*combine)(case_suite *suite);

    /* Optional: the comparison of the first output, and of each further output. The default is compare_exact.
     */
    bool (*compare)(const case_result *result);
    bool (*compare_further)(const case_result *result, int output);

    /* 1 if the operator sums elements of its first input in any order, and 2 if it sums products of its first
     * two inputs. */
    int summed_inputs;

    /* The second input is weights, which a backend may pack. A `summed_inputs` of 2 implies this. */
    bool has_weights;

    /* A bit for each input that is a factor of products, and so is rounded by a plan that declares
     * operand_bits. `summed_inputs` implies its own. */
    uint32_t factor_inputs;

    /* Those of the factors that a kernel may scale before it rounds them. Only powers of two survive that in
     * a known way, so half of the cases give them no other values. */
    uint32_t scaled_factors;

    /* A further output says which items of a batch have failed. */
    bool reports_items;

    /* Optional. Called when a case's lengths have changed, to make what depends on them fit again: an
     * attribute, another length, or the range of indices. */
    void (*fit)(test_case *test);

    /* Each output is decided by one of many elements, as a maximum is. */
    bool selects;

    /* With `selects`: the element that decides, among values from -100 to -10. The default is -3. */
    double needle;

    /* Optional. What the reference and the comparison cost, in units of one element of an elementwise
     * operator. The default is the number of elements. Derived cases that would cost too much are dropped. */
    double (*work)(const test_case *test, const call_outline *outline);

    /* Optional. The customary count of a call's arithmetic operations, for the GFLOP/s of `tenon bench`. */
    double (*operations)(const test_case *test, const call_outline *outline);

    /* Optional. The bytes of the operands that a call need not touch, which the GB/s of `tenon bench` leaves
     * out. */
    int64_t (*untouched_bytes)(const test_case *test, const call_outline *outline);

    /* The tolerance holds only for inputs whose values are of one scale, and not for random bits. */
    bool needs_plain_values;

    /* For inputs whose filling is CUSTOM. */
    void (*fill)(const test_case *test, const tn_tensor *input, random_source *random);

    /* An attribute without which a call cannot be repeated, or NULL. */
    const char *seed_attr;

    const benchmark *benchmarks; /* It ends with a NULL call. */
    const char *tuning_call;     /* Of a middling size. `tenon tune` times it in every dtype. */
} op_check;

static inline double work_of(const op_check *check, const test_case *test, const call_outline *outline) {
    return check->work ? check->work(test, outline) : fmax(outline->input_elements, outline->output_elements);
}

static inline uint32_t factor_inputs_of(const op_check *check) {
    return check->factor_inputs | ((1U << check->summed_inputs) - 1);
}

static inline void fit_case(const op_check *check, test_case *test) {
    if (check->fit)
        check->fit(test);
}

/* Defines check_NAME. The library links to one for every operator that the core has. */
#define OP_CHECK(name, ...) const op_check check_##name = {.op = #name, __VA_ARGS__}
#define BENCHMARKS(...) ((const benchmark[]){__VA_ARGS__, {0}})

#endif
