/* What an operator's NAME_check.c provides: its cases, its bound and its benchmark shapes. */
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

    /* Optional: for the first output, and for each further one. The default is judge_exact. */
    bool (*judge)(const case_result *result);
    bool (*judge_further)(const case_result *result, int output);

    /* 1 if it sums elements of its first input in any order, and 2 if it sums products of the first two. */
    int summed_inputs;

    /* Its second input is weights, which a backend may pack. Any sum of products counts as having them. */
    bool has_weights;

    /* A further output says which items of a batch have failed. */
    bool reports_items;

    /* Optional. Called when a case's lengths have changed, to make what depends on them fit again: an
     * attribute, another length, or the range of indices. */
    void (*fit)(test_case *test);

    /* Each output is decided by one of many elements, as a maximum is. */
    bool selects;

    /* Optional. What the reference and the judge cost, in units of one element of an elementwise operator.
     * The default is the number of elements. It keeps the derived cases cheap. */
    double (*work)(const test_case *test, const call_outline *outline);

    /* Its bound holds only for inputs whose values are of one scale, and not for random bits. */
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

static inline void fit_case(const op_check *check, test_case *test) {
    if (check->fit)
        check->fit(test);
}

/* The build lists every check that is defined with this at the start of a line. */
#define OP_CHECK(name, ...) const op_check check_##name = {.op = #name, __VA_ARGS__}
#define BENCHMARKS(...) ((const benchmark[]){__VA_ARGS__, {0}})

#endif
