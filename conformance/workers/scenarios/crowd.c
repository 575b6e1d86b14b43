/* Catches a backend whose plans point into a bounded cache, and which evicts what a live plan still uses. A
 * real model keeps hundreds of plans alive. */
#include "scenarios.h"

typedef struct member {
    case_run *call; /* NULL if there is no such call, or the backend refuses it. */
    tn_plan *plan;
} member;

static void raise_integer_attributes(test_case *test, int64_t amount) {
    for (attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        if (attr->value.type == TN_VALUE_I64 && strcmp(attr->name, "axis") != 0)
            attr->value.i += amount;
}

static bool is_valid(const case_run *current, const test_case *test) {
    call_outline outline;
    return outline_case(current->result.reference.context, current->op->schema, test, &outline) == TN_OK;
}

/* Each member has a different shape: the last two axes count up, like the digits of a number. */
static test_case member_case(const case_run *current, uint32_t number) {
    enum { BASE = 18 };
    axis_set axes = axes_of(current->op->schema, &current->test), longer = axes;
    if (axes.count > 1) {
        longer.lengths[axes.count - 2] += number % BASE;
        longer.lengths[axes.count - 1] += number / BASE;
    } else {
        longer.lengths[0] += number;
    }

    test_case test = resized(current->op->schema, &current->test, axes, longer);
    fit_case(current->op->check, &test);
    test.seed += number;

    /* Vary the integer attributes too, where the call stays valid. */
    test_case other_attributes = test;
    raise_integer_attributes(&other_attributes, number % 23);
    return !current->op->definition && is_valid(current, &other_attributes) ? other_attributes : test;
}

static bool at_member(const case_run *current, const case_run *call, bool passed, const char *when) {
    const tn_tensor *output = call->result.expected[0];
    return at_step(current, passed, "in the %s run of another plan among %u, whose output is %s", when,
                   current->test.crowd, list_words(output->shape, output->rank).text);
}

/* Makes a member's plan and runs it. A member that is refused is left out, and only a failure is a verdict on
 * the case. */
static bool join(case_run *current, uint32_t number, member *joined) {
    verdict *report = current->result.verdict, before = *report;
    test_case test = member_case(current, number);
    joined->call = case_open(current->op, &test, current);
    if (joined->call && case_run_once(joined->call, &joined->plan, usual_style))
        return true;

    if (joined->call && report->outcome == FAILED)
        return at_member(current, joined->call, false, "first");

    *report = before;
    case_close(joined->call);
    joined->call = NULL;
    return true;
}

bool run_in_crowd(case_run *current, tn_plan *plan) {
    uint32_t count = current->test.crowd;
    member *crowd = allocate(count * sizeof *crowd);
    bool passed = true;
    for (uint32_t i = 0; passed && i < count; i++)
        passed = join(current, i + 1, &crowd[i]);

    passed = passed && at_step(current, case_run_once(current, &plan, usual_style),
                               "after %u plans for other shapes were made", count);
    for (uint32_t i = 0; passed && i < count; i++)
        if (crowd[i].call)
            passed = at_member(current, crowd[i].call,
                               case_run_once(crowd[i].call, &crowd[i].plan, usual_style), "second");

    for (uint32_t i = 0; i < count; i++) {
        tn_plan_destroy(crowd[i].plan);
        case_close(crowd[i].call);
    }
    release(crowd);
    return passed;
}
