/* The cases about a plan's life, whose steps are the worker's. A kernel may keep state on only one of its
 * paths, so they come small and large, and for each variant. */
#include "derive.h"
#include "terms.h"

/* Every axis grows alike, until the case is about as much work as is wanted. */
static test_case grown(const derivation *plan, const model *original, double work) {
    test_case test = *original->test, larger;
    admit(plan, &test, INFINITY);
    axis_set lengths = original->axes;
    for (int64_t side = 8; side < 1 << 20; side += side / 2) {
        for (int axis = 0; axis < lengths.count; axis++)
            lengths.lengths[axis] = side / 8 * 8 + 8L * axis;
        if (resize_model(plan, original, lengths, work, &larger) && larger.work > test.work)
            test = larger;
    }
    give_plain_values(&test);
    return test;
}

static const model *richest(const form *chosen) {
    const model *best = chosen->models[0];
    for (int i = 1; i < chosen->count; i++)
        if (chosen->models[i]->outline.input_elements > best->outline.input_elements)
            best = chosen->models[i];
    return best;
}

static test_case with_layout(const derivation *plan, test_case test, layout chosen) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (is_data_input(plan, &test, i))
            test.inputs[i].layout = chosen;
    return test;
}

static void add_as(derivation *plan, const char *label, test_case test, scenario chosen) {
    test.scenario = chosen;
    add_case(plan->suite, label, test);
}

/* Its partner is the case that was added last. */
static void add_interleaved(derivation *plan, test_case test) {
    test.partner = plan->suite->count - 1;
    add_as(plan, "two-plans", test, INTERLEAVED);
}

static void add_for_variant(derivation *plan, const model *original, const model *next) {
    test_case small = grown(plan, original, 600);
    add_as(plan, "reuse", grown(plan, next, 600), REUSED);
    add_interleaved(plan, small);
    add_as(plan, "streams", small, STREAMS);
    if (!plan->thorough)
        return;
    add_as(plan, "concurrent", small, CONCURRENT);
    add_as(plan, "memory", small, MEASURED);
}

static void add_for_form(derivation *plan, const model *original, bool is_first) {
    test_case small = grown(plan, original, 600),
              large = grown(plan, original, plan->thorough && is_first ? 150000 : 20000);
    add_as(plan, "reuse", large, REUSED);
    add_interleaved(plan, small);
    add_as(plan, "streams", large, STREAMS);
    add_as(plan, "memory", small, MEASURED);
    if (!is_first && !plan->thorough)
        return;
    add_as(plan, "memory", large, MEASURED);
    add_as(plan, "concurrent", large, CONCURRENT);
    if (!is_first)
        return;
    add_as(plan, "memory", with_layout(plan, small, STEPPED), MEASURED);
    add_as(plan, "reuse", with_layout(plan, small, TRANSPOSED), REUSED);
}

/* A backend keeps a packed copy only of weights that are large. They lack some axis of the call, which can
 * stay short. */
static void add_large_weights(derivation *plan, const model *original, uint32_t input) {
    axis_set lengths = original->axes;
    int own_axes = 0;
    for (int axis = 0; axis < lengths.count; axis++)
        own_axes += (axis_role(original, axis) >> input & 1) != 0;
    if (own_axes == 0 || own_axes == lengths.count)
        return;
    double elements = plan->thorough ? 0x1p20 : 0x1p17;
    int64_t side = 16 * (int64_t)ceil(pow(own_axes == 1 ? 4096 : elements, 1.0 / own_axes) / 16);
    for (int axis = 0; axis < lengths.count; axis++)
        lengths.lengths[axis] = axis_role(original, axis) >> input & 1 ? side : 4;
    test_case test;
    if (!resize_model(plan, original, lengths, 2 * elements, &test))
        return;
    give_plain_values(&test);
    test.costly = true;
    add_as(plan, "reuse", test, REUSED);
}

static void add_crowd(derivation *plan, const model *original) {
    test_case test = grown(plan, original, 100);
    test.crowd = plan->thorough ? 300 : 40;
    add_as(plan, "many-plans", test, CROWDED);
}

void add_lifecycle_cases(derivation *plan) {
    for (int i = 0; i < plan->variant_count; i++)
        add_for_variant(plan, plan->variants[i], plan->variants[(i + 1) % plan->variant_count]);
    for (int i = 0; i < plan->form_count && i < (plan->thorough ? 4 : 2); i++)
        add_for_form(plan, richest(&plan->forms[i]), i == 0);
    for (int i = 0; i < plan->form_count && i < (plan->thorough ? 3 : 1); i++)
        for (uint32_t input = 0; input < 2; input++)
            if (is_data_input(plan, plan->forms[i].models[0]->test, input))
                add_large_weights(plan, plan->forms[i].models[0], input);
    if (plan->form_count > 0 && plan->may_resize)
        add_crowd(plan, richest(&plan->forms[0]));
}
