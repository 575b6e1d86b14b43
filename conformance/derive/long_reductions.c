/* Catches a long sum or reduction that drops a chunk, counts one twice, or keeps a narrow accumulator. The
 * reduced axis is made long, and gets two kinds of data from patterns.h:
 *
 * - Exact terms, whose sum is the same in any order, so that suite/sums.c allows no error at all.
 * - Needles: one deciding value or NaN in each line, at a place where kernels tend to cut the line. */
#include "conformance/data/patterns.h"
#include "derive.h"
#include "terms.h"

static const double max_long_work = 0x1p22 * 1.1;

typedef struct long_axis {
    const shape_class *shape_class;
    int axis;
    bool is_alone;         /* The shape class has no other axis. */
    bool is_first_of_kind; /* The first sole reduced axis of its kind: alone, innermost or outer. */
} long_axis;

/* The reduced axis gets `length`, and the other axes `others`. Each kind of give_exact_terms from
 * `first_kind` to `last_kind` makes a case. */
static void add_exact_sums(derivation *job, const long_axis *chosen, int64_t length, int64_t others,
                           int first_kind, int last_kind) {
    for (int kind = first_kind; kind <= last_kind; kind++) {
        test_case test;
        if (!stretch_shape_class(job, chosen->shape_class, chosen->axis, length, others, max_long_work,
                                 &test))
            return;

        give_plain_values(&test);
        test.inputs[0].needle = test.inputs[1].needle = (int32_t)(job->turn % NEEDLE_PLACES);
        if (give_exact_terms(job->check, &test, length, max_terms(job, &test, length), kind))
            add_case(job->suite, LABEL("exact-sums"), test);
    }
}

static void add_sums(derivation *job, const long_axis *chosen) {
    const int64_t short_lengths[] = {7, 70, 515, 4100};
    for (size_t i = 0; i < COUNT_OF(short_lengths); i++)
        add_exact_sums(job, chosen, short_lengths[i], short_lengths[i] < 1000 ? 9 : 4, EXACT_STEPS,
                       EXACT_KINDS - 1);

    if (!chosen->is_first_of_kind)
        return;
    add_exact_sums(job, chosen, 1031, 33, EXACT_STEPS, EXACT_KINDS - 1);
    add_exact_sums(job, chosen, 70001, 2, EXACT_STEPS, EXACT_KINDS - 1);
    add_exact_sums(job, chosen, 300007, 2, EXACT_CANCELLING,
                   job->thorough ? EXACT_LARGE_AND_SMALL : EXACT_CANCELLING);
    add_exact_sums(job, chosen, 300007, 2, EXACT_FEW_TERMS, EXACT_FEW_TERMS);
    if (job->thorough)
        add_exact_sums(job, chosen, (1 << 20) + 4099, 2, EXACT_CANCELLING, EXACT_CANCELLING);

    /* A sum in two passes often has room for 1,024 partial sums of 4,096 terms. A thorough run has a still
     * longer sum, from production_shapes.c. */
    if (chosen->is_alone && !job->thorough)
        add_exact_sums(job, chosen, (1 << 22) + 70001, 1, EXACT_STEPS, EXACT_STEPS);
}

/* For a sum, the needle lies among zeros. For any other reduction, it lies among negative values that it
 * exceeds, or in a dtype without a sign it is a 1 among zeros. */
static void set_needle(const derivation *job, test_case *test, int64_t length, int place, double value) {
    input_spec *input = &test->inputs[0];
    bool has_sign = input->dtype != TN_U8 && input->dtype != TN_BOOL;

    input->filling = NEEDLE;
    input->line_axis = axis_with_length(input->shape, length);
    input->needle = place;
    input->literals = LITERALS(has_sign ? value : 1);
    input->low = input->high = 0;
    if (has_sign && !job->check->summed_inputs) {
        input->low = -100;
        input->high = -10;
    }
}

static void add_needles(derivation *job, const long_axis *chosen, int64_t length, int64_t lines, int places) {
    bool has_nan = tn_dtype_is_float(job->suite->dtype);
    for (int place = 0; place < places; place += (int)lines) {
        test_case test;
        if (!stretch_shape_class(job, chosen->shape_class, chosen->axis, length, lines, max_long_work, &test))
            return;

        give_plain_values(&test);
        test.scenario = length < 1 << 20 ? EVERY_BUDGET : PLAIN;
        set_needle(job, &test, length, place, job->check->needle != 0 ? job->check->needle : -3);
        add_case(job->suite, LABEL("needles"), test);

        set_needle(job, &test, length, place, NAN);
        if (has_nan && place < POWER_OF_TWO_PLACES && length < 1 << 22)
            add_case(job->suite, LABEL("needles"), test);
    }
}

/* Exact sums already see every term, so a sum needs only a few needles, for the NaN. */
static void add_needles_in_lines(derivation *job, const long_axis *chosen) {
    bool sums = job->check->summed_inputs;
    if (chosen->is_first_of_kind || job->thorough) {
        int64_t lines = chosen->shape_class->base_cases[0]->axes.count > 2 ? 4 : NEEDLE_PLACES;
        add_needles(job, chosen, 4200, lines, sums ? 1 : NEEDLE_PLACES);
    }
    if (chosen->is_first_of_kind && !sums)
        add_needles(job, chosen, 66001, 2, job->thorough ? NEEDLE_PLACES / 2 : POWER_OF_TWO_PLACES);
}

static void add_needles_in_vector(derivation *job, const long_axis *chosen) {
    bool sums = job->check->summed_inputs;
    int places = job->thorough ? NEEDLE_PLACES : CHUNK_END_PLACES;
    if (sums)
        places = LINE_END_PLACES;
    add_needles(job, chosen, 66001, 1, places);

    if (!sums)
        add_needles(job, chosen, (1 << 22) + 70001, 1, 1);
    if (job->thorough && !sums) {
        add_needles(job, chosen, 270001, 1, TWO_THREAD_PLACES);
        add_needles(job, chosen, (1 << 20) + 70001, 1, MULTIPLE_OF_4096_PLACES);
    }
}

/* The reduced axes are those that the output lacks. But a running sum or a softmax keeps its axis, and names
 * it in an attribute. */
static bool is_summed_axis(const base_case *first, int axis) {
    tn_value named = get_attr(first->test, "axis");
    shape dims = first->test->inputs[0].shape;
    if (named.type != TN_VALUE_I64)
        return !(axis_role(first, axis) & IN_OUTPUT);
    return dims.lengths[named.i < 0 ? named.i + dims.rank : named.i] == first->axes.lengths[axis];
}

void add_long_reductions(derivation *job) {
    if (!job->check->summed_inputs && !job->check->selects)
        return;

    enum { ALONE, INNERMOST, OUTER, KINDS };
    bool seen[KINDS] = {0};
    for (const shape_class *each = job->classes; each < job->classes + job->class_count; each++) {
        const base_case *first = each->base_cases[0];
        int summed = 0;
        for (int axis = 0; axis < first->axes.count; axis++)
            summed += is_summed_axis(first, axis);

        for (int axis = 0; axis < first->axes.count; axis++) {
            if (!is_summed_axis(first, axis) || (summed > 1 && !job->thorough))
                continue;

            int kind = axis == first->axes.count - 1 ? INNERMOST : OUTER;
            if (first->axes.count == 1)
                kind = ALONE;
            long_axis chosen = {.shape_class = each,
                                .axis = axis,
                                .is_alone = kind == ALONE,
                                .is_first_of_kind = summed == 1 && !seen[kind]};
            seen[kind] |= summed == 1;

            if (job->check->summed_inputs)
                add_sums(job, &chosen);
            if (chosen.is_alone)
                add_needles_in_vector(job, &chosen);
            else
                add_needles_in_lines(job, &chosen);
        }
    }
}
