/* Catches a kernel that caches by address, or by a few sampled values. An application reuses its buffers, so
 * the plan is rerun on the same addresses after each input has changed. */
#include <stdlib.h>

#include "scenarios.h"

typedef enum change { WHOLLY, ONE_ELEMENT, ANOTHER_ELEMENT, A_STRETCH, CHANGE_COUNT } change;
static const char *const change_words[CHANGE_COUNT] = {"wholly", "in one element", "in one element",
                                                       "in part"};

/* A value that differs much from the old value, and that a maximum would usually pick. */
static double other_value(const input_spec *spec, double old) {
    if (spec->filling == LITERAL)
        return fabs(old) < 100 ? old + 1 : 1;
    return old < spec->high * 0.9 ? spec->high : spec->low;
}

static void change_input(case_run *current, uint32_t index, change how) {
    const input_spec *spec = &current->test.inputs[index];
    const tn_tensor *input = current->result.inputs[index];
    test_case reseeded = current->test;
    reseeded.seed += 1 + (uint64_t)how;
    tn_tensor *fresh = make_input(current->op, &reseeded, index);

    random_source random = {reseeded.seed};
    int64_t count = part_count(input), first = 0, end = count;
    if (how != WHOLLY) {
        first = random_integer(&random, count / 3, count * 2 / 3);
        end = first + 1 + (how == A_STRETCH ? count / 8 : 0);
    }

    for (int64_t part = first; part < end && part < count; part++) {
        double old = get_part(input, part), value = get_part(fresh, part);
        set_part(input, part, end - first == 1 || spec->filling == LITERAL ? other_value(spec, old) : value);
    }

    settle_input(input, spec);
    free(fresh);
}

/* A vendor's literals may be the only values that its operator takes. */
static bool may_change(const case_run *current, uint32_t index) {
    const input_spec *spec = &current->test.inputs[index];
    if (!spec->dtype || is_host_input(current->op->schema, index))
        return false;
    return spec->filling != LITERAL || !current->op->definition;
}

static bool rerun(case_run *current, launch *run, const tn_plan *plan) {
    return case_expect(current) && launch_run(run, plan) && case_compare(current, run);
}

static bool change_each_input(case_run *current, launch *run, const tn_plan *plan) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        for (change how = WHOLLY; how < CHANGE_COUNT && may_change(current, i); how++) {
            change_input(current, i, how);
            if (!rerun(current, run, plan))
                return at_step(current, false, "rerun on the same addresses, after %s changed %s",
                               input_field(current->op->schema, i)->name, change_words[how]);
        }
    return true;
}

static bool run_new_plan(case_run *current, launch *run) {
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (may_change(current, i))
            change_input(current, i, WHOLLY);
    tn_plan *plan = NULL;
    bool passed = launch_prepare(run, &plan) != TN_OK || rerun(current, run, plan);
    tn_plan_destroy(plan);
    return at_step(current, passed, "a new plan on the same addresses, with other values");
}

/* Catches a decision about aliasing that is made only once. A plan does not know whether it will run in
 * place. */
static bool run_in_place(case_run *current, tn_plan *plan) {
    const tn_schema *schema = current->op->schema;
    bool passed = true;
    for (int i = 0; passed && schema->inputs[i]; i++) {
        const input_spec *input = &current->test.inputs[i];
        if (!(schema->inputs[i]->flags & TN_FIELD_IN_PLACE) || !input->dtype || input->layout != DENSE ||
            current->test.output_layouts[0] != DENSE)
            continue;

        current->test.in_place = i + 1;
        passed = at_step(current, case_run_once(current, &plan, usual_style),
                         "in place on %s, after runs that were not", schema->inputs[i]->name);
        current->test.in_place = 0;
    }
    return passed;
}

bool run_reused(case_run *current, tn_plan *plan) {
    launch run;
    bool passed = case_launch(current, usual_style, &run, &plan) && launch_run(&run, plan) &&
                  case_compare(current, &run);
    passed = passed && change_each_input(current, &run, plan) && run_new_plan(current, &run);
    launch_close(&run);
    return passed && (current->test.in_place || run_in_place(current, plan));
}
