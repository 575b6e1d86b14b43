/* A backend may keep a constant in a form of its own, and then has other code for it. So a share of all the
 * cases comes again, with some inputs constant. */
#include "derive.h"

static bool can_repeat(const test_case *test) {
    return (test->scenario == PLAIN || test->scenario == EVERY_BUDGET) && !test->in_place &&
           !has_constants(test);
}

/* Weights and scales come after the first input, so that is constant less often. */
static void choose_constants(derivation *plan, test_case *test) {
    bool first_alone = one_in(plan->suite, 6);
    for (uint32_t i = 1; i < TN_MAX_INPUT_FIELDS && !first_alone; i++)
        test->inputs[i].is_constant = is_data_input(plan, test, i) && (i == 1 || one_in(plan->suite, 2));
    if (!has_constants(test) || one_in(plan->suite, 8))
        test->inputs[0].is_constant = is_data_input(plan, test, 0);
}

void add_constant_cases(derivation *plan) {
    case_suite *suite = plan->suite;
    bool has_weights = plan->check->has_weights || plan->check->summed_inputs == 2;
    uint32_t count = suite->count;
    for (uint32_t number = 0; number < count; number++) {
        /* Weights matter most at the sizes of the derived cases. */
        int64_t share = has_weights ? 6 : 60;
        if (has_weights && suite->cases[number].derived)
            share = plan->thorough ? 2 : 3;
        if (!can_repeat(&suite->cases[number]) || !one_in(suite, share))
            continue;
        test_case test = suite->cases[number];
        bool was_derived = test.derived;
        choose_constants(plan, &test);
        test.scenario = PLAIN;
        if (!has_constants(&test) || !admit(plan, &test, has_weights ? 0x1p19 : 0x1p16))
            continue;
        test.derived = was_derived;
        add_case(suite, "constants", test);
    }
}
