/* Long axes that an operator sums or reduces, with data on which every term counts. */
#include "conformance/data/patterns.h"
#include "derive.h"
#include "terms.h"

typedef struct long_axis {
    const form *form;
    int axis;
    bool is_alone;   /* The form has no other axis. */
    bool is_leading; /* Of the forms that are like it, it is the first. */
} long_axis;

static void add_exact_sums(derivation *plan, const long_axis *chosen, int64_t length, int64_t others,
                           int first_kind, int end_kind) {
    for (int kind = first_kind; kind < end_kind; kind++) {
        test_case test;
        if (!stretch_form(plan, chosen->form, chosen->axis, length, others, 0x1p22 * 1.1, &test))
            return;
        give_plain_values(&test);
        test.inputs[0].needle = test.inputs[1].needle = (int32_t)(plan->turn % NEEDLE_PLACES);
        if (give_exact_terms(plan->check, &test, length, max_terms(plan, &test, length), kind))
            add_case(plan->suite, "exact-sums", test);
    }
}

static void add_sums(derivation *plan, const long_axis *chosen) {
    const int64_t short_lengths[] = {7, 70, 515, 4100};
    for (size_t i = 0; i < COUNT_OF(short_lengths); i++)
        add_exact_sums(plan, chosen, short_lengths[i], short_lengths[i] < 1000 ? 9 : 4, 0, EXACT_KINDS);
    if (!chosen->is_leading)
        return;
    add_exact_sums(plan, chosen, 1031, 33, 0, EXACT_KINDS);
    add_exact_sums(plan, chosen, 70001, 2, 0, EXACT_KINDS);
    add_exact_sums(plan, chosen, 300007, 2, 1, 2 + plan->thorough);
    if (plan->thorough)
        add_exact_sums(plan, chosen, (1 << 20) + 4099, 2, 1, 2);
    /* A sum in two passes often has room for 1,024 partial sums of 4,096 terms. */
    if (chosen->is_alone && !plan->thorough)
        add_exact_sums(plan, chosen, (1 << 22) + 70001, 1, 0, 1);
}

/* Around the needle, a sum has zeros. Any other reduction has values of one sign, below the needle's. */
static void set_needle(const derivation *plan, test_case *test, int64_t length, int place, double value) {
    input_spec *input = &test->inputs[0];
    bool has_sign = input->dtype != TN_U8 && input->dtype != TN_BOOL;
    input->filling = NEEDLE;
    input->line_axis = axis_with_length(input->shape, length);
    input->needle = place;
    input->literals = LITERALS(has_sign ? value : 1);
    input->low = input->high = 0;
    if (has_sign && !plan->check->summed_inputs) {
        input->low = -100;
        input->high = -10;
    }
}

static void add_needles(derivation *plan, const long_axis *chosen, int64_t length, int64_t lines,
                        int places) {
    bool has_nan = tn_dtype_is_float(plan->suite->dtype);
    for (int place = 0; place < places; place += (int)lines) {
        test_case test;
        if (!stretch_form(plan, chosen->form, chosen->axis, length, lines, 0x1p22 * 1.1, &test))
            return;
        give_plain_values(&test);
        test.scenario = length < 1 << 20 ? EVERY_BUDGET : PLAIN;
        set_needle(plan, &test, length, place, -3);
        add_case(plan->suite, "needles", test);
        set_needle(plan, &test, length, place, NAN);
        if (has_nan && place < 4 && length < 1 << 22)
            add_case(plan->suite, "needles", test);
    }
}

/* Exact sums already see every term, so they need only a few needles, for the NaN. */
static void add_deciding_elements(derivation *plan, const long_axis *chosen) {
    bool sums = plan->check->summed_inputs;
    if (!chosen->is_alone) {
        if (chosen->is_leading || plan->thorough)
            add_needles(plan, chosen, 4200, chosen->form->models[0]->axes.count > 2 ? 4 : NEEDLE_PLACES,
                        sums ? 1 : NEEDLE_PLACES);
        if (chosen->is_leading && !sums)
            add_needles(plan, chosen, 66001, 2, plan->thorough ? 16 : 4);
        return;
    }
    int places = plan->thorough ? NEEDLE_PLACES : 11;
    if (sums)
        places = 2;
    add_needles(plan, chosen, 66001, 1, places);
    if (!sums)
        add_needles(plan, chosen, (1 << 22) + 70001, 1, 1);
    if (plan->thorough && !sums) {
        add_needles(plan, chosen, 270001, 1, 14);
        add_needles(plan, chosen, (1 << 20) + 70001, 1, 6);
    }
}

/* A running sum or a softmax keeps the axis that it works along. */
static bool is_summed_axis(const model *first, int axis) {
    tn_value named = get_attr(first->test, "axis");
    shape dims = first->test->inputs[0].shape;
    if (named.type != TN_VALUE_I64)
        return !(axis_role(first, axis) & IN_OUTPUT);
    return dims.lengths[named.i < 0 ? named.i + dims.rank : named.i] == first->axes.lengths[axis];
}

void add_long_reductions(derivation *plan) {
    if (!plan->check->summed_inputs && !plan->check->selects)
        return;
    enum { ALONE, INNERMOST, OUTER, KINDS };
    bool seen[KINDS] = {0};
    for (const form *each = plan->forms; each < plan->forms + plan->form_count; each++) {
        const model *first = each->models[0];
        int summed = 0;
        for (int axis = 0; axis < first->axes.count; axis++)
            summed += is_summed_axis(first, axis);
        for (int axis = 0; axis < first->axes.count; axis++) {
            if (!is_summed_axis(first, axis) || (summed > 1 && !plan->thorough))
                continue;
            int kind = axis == first->axes.count - 1 ? INNERMOST : OUTER;
            if (first->axes.count == 1)
                kind = ALONE;
            long_axis chosen = {.form = each,
                                .axis = axis,
                                .is_alone = kind == ALONE,
                                .is_leading = summed == 1 && !seen[kind]};
            seen[kind] |= summed == 1;
            if (plan->check->summed_inputs)
                add_sums(plan, &chosen);
            add_deciding_elements(plan, &chosen);
        }
    }
}
