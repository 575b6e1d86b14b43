#include "checks.h"

#include "call_text.h"
#include "vendor_check.h"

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
    *op = (checked_op){.check = &vendor_check};
    for (size_t i = 0; i < COUNT_OF(shipped_checks); i++)
        if (strcmp(shipped_checks[i]->op, name) == 0)
            op->check = shipped_checks[i];
    tn_status status = tn_operator_lookup(context, name, &op->definition);
    return status == TN_OK ? tn_schema_lookup(context, name, &op->schema) : status;
}

case_suite generate_suite(const checked_op *op, tn_dtype dtype, bool full, uint64_t seed) {
    case_suite suite = suite_start(op->schema, dtype, full, seed);
    suite.definition = op->definition;
    op->check->generate(&suite);
    return suite;
}

/* A call that cannot be read counts as one of every dtype, so that its error gets reported. */
static bool serves_dtype(const tn_operator *definition, const char *call, tn_dtype dtype) {
    test_case test;
    words problem;
    return !read_call_text(definition->schema, call, dtype, &test, &problem) ||
           is_call_of_dtype(definition, &test, dtype);
}

const char *tuning_call(const checked_op *op, tn_dtype dtype) {
    const tn_operator *definition = op->definition;
    if (!definition)
        return op->check->tuning_call;
    const char *call = definition->benchmark ? definition->benchmark : definition->samples[0]->call;
    return serves_dtype(definition, call, dtype) ? call : NULL;
}

/* A vendor's operator has one benchmark, in its primary dtype if the call allows that. */
static bool vendor_benchmark(const checked_op *op, benchmark *found) {
    tn_dtype dtype = primary_dtype(op->schema);
    for (const tn_dtype *next = op->schema->dtypes; *next && !tuning_call(op, dtype); next++)
        dtype = *next;
    *found = (benchmark){.dtypes = tn_dtype_name(dtype), .call = tuning_call(op, dtype)};
    return found->call;
}

bool benchmark_at(const checked_op *op, uint32_t index, benchmark *found) {
    if (op->definition)
        return index == 0 && vendor_benchmark(op, found);
    *found = op->check->benchmarks[index];
    return found->call;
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
        if (input->filling == UNIFORM && input->confinement == UNCONFINED && !op->definition)
            give_usual_range(input);
    if (op->definition)
        give_sample_range(op->definition->samples[0], test);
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
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (result->actual[i] && !judge_exact(result, i, false))
            return false;
    return true;
}
