/* Catches stale caches, state that plans share, races and leaks. These cases name a scenario, whose steps are
 * in workers/scenarios. A kernel may keep state on only one of its paths, so the cases come small and large,
 * and for each variant. */
#include "derive.h"
#include "terms.h"

/* The work of the cases, in elements. */
enum { CROWD_WORK = 100, SMALL_WORK = 600, LARGE_WORK = 20000, LARGEST_WORK = 150000 };

/* The base case with every axis grown alike, as far as `work` allows. */
static test_case grown(const derivation *job, const base_case *original, double work) {
    test_case test = *original->test, larger;
    admit(job, &test, INFINITY);

    axis_set lengths = original->axes;
    for (int64_t side = 8; side < 1 << 20; side += side / 2) {
        for (int axis = 0; axis < lengths.count; axis++)
            lengths.lengths[axis] = side / 8 * 8 + 8L * axis;
        if (resize_base_case(job, original, lengths, work, &larger) && larger.work > test.work)
            test = larger;
    }

    give_plain_values(&test);
    return test;
}

/* The variant with the most input elements, which tends to have the optional inputs. */
static const base_case *richest(const shape_class *chosen) {
    const base_case *best = chosen->base_cases[0];
    for (int i = 1; i < chosen->count; i++)
        if (chosen->base_cases[i]->outline.input_elements > best->outline.input_elements)
            best = chosen->base_cases[i];
    return best;
}

static test_case with_layout(const derivation *job, test_case test, operand_layout chosen) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(job, &test, i))
            test.inputs[i].layout = chosen;
    return test;
}

static void add_as(derivation *job, case_label label, test_case test, scenario chosen) {
    test.scenario = chosen;
    add_case(job->suite, label, test);
}

/* The partner is the case that was added last. */
static void add_interleaved(derivation *job, test_case test) {
    test.partner = job->suite->count - 1;
    add_as(job, LABEL("two-plans"), test, INTERLEAVED);
}

static void add_for_variant(derivation *job, const base_case *original, const base_case *next) {
    test_case small = grown(job, original, SMALL_WORK);
    add_as(job, LABEL("reuse"), grown(job, next, SMALL_WORK), REUSED);
    add_interleaved(job, small);
    add_as(job, LABEL("streams"), small, STREAMS);

    if (!job->thorough)
        return;
    add_as(job, LABEL("concurrent"), small, CONCURRENT);
    add_as(job, LABEL("memory"), small, MEASURED);
}

static void add_for_shape_class(derivation *job, const base_case *original, bool is_first) {
    test_case small = grown(job, original, SMALL_WORK);
    test_case large = grown(job, original, job->thorough && is_first ? LARGEST_WORK : LARGE_WORK);

    add_as(job, LABEL("reuse"), large, REUSED);
    add_interleaved(job, small);
    add_as(job, LABEL("streams"), large, STREAMS);
    add_as(job, LABEL("memory"), small, MEASURED);

    if (!is_first && !job->thorough)
        return;
    add_as(job, LABEL("memory"), large, MEASURED);
    add_as(job, LABEL("concurrent"), large, CONCURRENT);

    if (!is_first)
        return;
    add_as(job, LABEL("memory"), with_layout(job, small, STEPPED), MEASURED);
    add_as(job, LABEL("reuse"), with_layout(job, small, TRANSPOSED), REUSED);
}

/* A backend may cache a packed copy of weights only when they are large. So the axes of `input` grow, while
 * the call's other axes stay short. */
static void add_large_weights(derivation *job, const base_case *original, uint32_t input) {
    axis_set lengths = original->axes;
    int weight_axes = 0;
    for (int axis = 0; axis < lengths.count; axis++)
        weight_axes += (axis_role(original, axis) >> input & 1) != 0;
    if (weight_axes == 0 || weight_axes == lengths.count)
        return;

    double elements = job->thorough ? 0x1p20 : 0x1p17;
    double exact_side = pow(weight_axes == 1 ? 4096 : elements, 1.0 / weight_axes);
    int64_t side = 16 * (int64_t)ceil(exact_side / 16);
    for (int axis = 0; axis < lengths.count; axis++)
        lengths.lengths[axis] = axis_role(original, axis) >> input & 1 ? side : 4;

    test_case test;
    if (!resize_base_case(job, original, lengths, 2 * elements, &test))
        return;
    give_plain_values(&test);
    test.costly = true;
    add_as(job, LABEL("reuse"), test, REUSED);
}

static void add_crowd(derivation *job, const base_case *original) {
    test_case test = grown(job, original, CROWD_WORK);
    test.crowd = job->thorough ? 300 : 40;
    add_as(job, LABEL("many-plans"), test, CROWDED);
}

void add_lifecycle_cases(derivation *job) {
    for (int i = 0; i < job->variant_count; i++)
        add_for_variant(job, job->variants[i], job->variants[(i + 1) % job->variant_count]);

    for (int i = 0; i < job->class_count && i < (job->thorough ? 4 : 2); i++)
        add_for_shape_class(job, richest(&job->classes[i]), i == 0);

    for (int i = 0; i < job->class_count && i < (job->thorough ? 3 : 1); i++)
        for (uint32_t input = 0; input < 2; input++)
            if (is_data_input(job, job->classes[i].base_cases[0]->test, input))
                add_large_weights(job, job->classes[i].base_cases[0], input);

    if (job->class_count > 0 && job->may_resize)
        add_crowd(job, richest(&job->classes[0]));
}
