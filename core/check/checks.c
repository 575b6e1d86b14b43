#include "checks.h"

#include "call_text.h"

#define ENTRY(name) extern const op_check check_##name;
#include "operators.h"
#undef ENTRY

/* The list is that of the operators, so one without a check fails to link. */
static const op_check *const shipped_checks[] = {
#define ENTRY(name) &check_##name,
#include "operators.h"
#undef ENTRY
};

tn_status find_checked_op(tn_context *context, const char *name, checked_op *op) {
    (void)context;
    *op = (checked_op){0};
    for (size_t i = 0; i < COUNT_OF(shipped_checks); i++)
        if (strcmp(shipped_checks[i]->op, name) == 0)
            op->check = shipped_checks[i];
    return tn_schema_find(name, &op->schema);
}

case_suite generate_suite(const checked_op *op, tn_dtype dtype, bool full, uint64_t seed) {
    case_suite suite = suite_start(op->schema, dtype, full, seed);
    op->check->generate(&suite);
    return suite;
}

bool benchmark_at(const checked_op *op, uint32_t index, benchmark *found) {
    *found = op->check->benchmarks[index];
    return found->call;
}

const char *tuning_call(const checked_op *op) {
    return op->check->tuning_call;
}

static void give_usual_range(input_spec *input) {
    if (input->dtype == TN_BOOL) {
        input->high = 1;
    } else if (tn_dtype_is_integer(input->dtype)) {
        input->low = 1;
        input->high = 100;
    } else {
        input->low = 0.5;
        input->high = 2.5;
    }
}

bool read_timed_call(const checked_op *op, const char *call, tn_dtype dtype, test_case *test,
                     words *problem) {
    if (!read_call_text(op->schema, call, dtype, test, problem))
        return false;
    for (input_spec *input = test->inputs; input < test->inputs + CASE_INPUTS; input++)
        if (input->filling == UNIFORM)
            give_usual_range(input);
    return true;
}

bool has_tolerance(const checked_op *op) {
    return op->check->judge;
}

bool judge_result(const checked_op *op, const case_result *result) {
    if (!judge_known(result))
        return false;
    if (op->check->judge)
        return op->check->judge(result);
    for (int i = 0; i < MAX_OUTPUTS && result->actual[i]; i++)
        if (!judge_exact(result, i, false))
            return false;
    return true;
}
