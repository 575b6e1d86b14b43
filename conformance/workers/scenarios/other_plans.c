/* Catches state that belongs in a plan, but is kept where other plans or contexts change it. */
#include "scenarios.h"

/* A plan for other attributes is made and run before the real plan is made, and a second such plan is made
 * after it. Then the real plan runs on other data and run-time attributes, and last on the case's own. */
bool run_after_decoys(case_run *current, tn_plan **plan) {
    const tn_schema *schema = current->op->schema;
    test_case other_attributes = decoy_case(schema, &current->test, false);
    test_case other_data = decoy_case(schema, &current->test, true);
    case_run *other = case_open(current->op, &other_attributes, current);
    case_run *same = other ? case_open(current->op, &other_data, current) : NULL;

    tn_plan *earlier = NULL, *later = NULL;
    launch real = {0}, never_run = {0};
    bool passed = same && at_step(current, case_run_once(other, &earlier, usual_style),
                                  "in a similar call with other attributes");
    passed = passed && case_launch(current, usual_style, &real, plan) &&
             case_launch(other, usual_style, &never_run, &later);
    passed =
        passed && at_step(current, case_run_once(same, plan, usual_style), "in the first run, on other data");
    passed = passed && case_run_once(current, plan, usual_style);

    launch_close(&real);
    launch_close(&never_run);
    tn_plan_destroy(earlier);
    tn_plan_destroy(later);
    case_close(other);
    case_close(same);
    return passed;
}

/* The backend may refuse the partner, which is no verdict on this case. */
static bool run_partner(case_run *partner, tn_plan **plan) {
    verdict *report = partner->result.verdict, before = *report;
    if (case_run_once(partner, plan, usual_style))
        return true;
    if (report->outcome == FAILED)
        return at_step(partner, false, "in case %u, whose plan takes turns with this one's",
                       partner->test.number);
    *report = before;
    return true;
}

static bool run_in_another_context(case_run *partner, const context_set *contexts) {
    backend_ref usual = partner->result.subject;
    tn_plan *plan = NULL;
    partner->result.subject =
        (backend_ref){.context = new_context(contexts, contexts->isa_count - 1, ONE_THREAD),
                      .backend = usual.backend,
                      .device = usual.device};

    bool passed = run_partner(partner, &plan);
    tn_plan_destroy(plan);
    tn_context_destroy(partner->result.subject.context);
    partner->result.subject = usual;
    return passed;
}

static bool run_again_after(case_run *current, tn_plan *plan, const char *event) {
    return at_step(current, case_run_once(current, &plan, usual_style), "after %s", event);
}

bool run_interleaved(case_run *current, tn_plan *plan, const test_case *partner_case,
                     const context_set *contexts) {
    case_run *partner = case_open(current->op, partner_case, current);
    tn_plan *other = NULL, *duplicate = NULL;
    bool passed = partner;

    for (int turn = 0; turn < 2; turn++)
        passed =
            passed && run_partner(partner, &other) && run_again_after(current, plan, "a run of another plan");
    tn_plan_destroy(other);
    passed = passed && run_again_after(current, plan, "another plan was released");

    passed = passed && at_step(current, case_run_once(current, &duplicate, usual_style),
                               "in a second plan for the same call");
    tn_plan_destroy(duplicate);
    passed = passed && run_again_after(current, plan, "a second plan for the same call was released");

    passed = passed && run_in_another_context(partner, contexts) &&
             run_again_after(current, plan, "another context was destroyed");
    case_close(partner);
    return passed;
}
