/* Catches faults in packed constants. A backend may repack a constant input, and then runs other code for it.
 * So a share of all the cases is repeated with some inputs constant. */
#include "derive.h"

static bool can_repeat(const test_case *test) {
    return (test->scenario == PLAIN || test->scenario == EVERY_BUDGET) && !test->in_place &&
           !has_constants(test);
}

/* Weights and scales follow the first input, so the first input is made constant least often. */
static void choose_constants(derivation *job, test_case *test) {
    bool first_alone = one_in(job->suite, 6);
    for (uint32_t i = 1; i < TN_MAX_INPUT_FIELDS && !first_alone; i++)
        test->inputs[i].is_constant = is_data_input(job, test, i) && (i == 1 || one_in(job->suite, 2));

    if (!has_constants(test) || one_in(job->suite, 8))
        test->inputs[0].is_constant = is_data_input(job, test, 0);
}

void add_constant_cases(derivation *job) {
    case_suite *suite = job->suite;
    bool has_weights = job->check->has_weights || job->check->summed_inputs == 2;
    double max_work = has_weights ? 0x1p19 : 0x1p16;

    uint32_t count = suite->count;
    for (uint32_t number = 0; number < count; number++) {
        /* One case in `share` is repeated. Weights matter most at the sizes of the derived cases. */
        int64_t share = has_weights ? 6 : 60;
        if (has_weights && suite->cases[number].derived)
            share = job->thorough ? 2 : 3;
        if (!can_repeat(&suite->cases[number]) || !one_in(suite, share))
            continue;

        test_case test = suite->cases[number];
        bool was_derived = test.derived;
        choose_constants(job, &test);
        test.scenario = PLAIN;
        if (!has_constants(&test) || !admit(job, &test, max_work))
            continue;

        test.derived = was_derived;
        add_case(suite, LABEL("constants"), test);
    }
}
