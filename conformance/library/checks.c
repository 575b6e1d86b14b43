#include "checks.h"

#include "conformance/data/assorted.h"
#include "conformance/data/call_text.h"
#include "conformance/data/patterns.h"
#include "conformance/derive/derive.h"
#include "conformance/suite/tensor_combinations.h"
#include "flushed.h"
#include "gain.h"
#include "vendor_check.h"

#define ENTRY(name) extern const op_check check_##name;
#include "operators.h"
#undef ENTRY

/* operators.h lists the core's operators, so an operator without an OP_CHECK fails to link. */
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

static void add_combinations_of(case_suite *suite) {
    if (suite->check->combine)
        suite->check->combine(suite);
    else if (suite->make && !is_host_input(suite->schema, 0))
        add_elementwise_combinations(suite);
}

case_suite generate_suite(tn_context *context, const checked_op *op, suite_choice choice) {
    case_suite suite = suite_start(op->schema, choice.dtype, choice.full, choice.seed);
    suite.context = context;
    suite.definition = op->definition;
    suite.check = op->check;
    suite.depth = choice.depth;
    suite.kernel_version = choice.kernel_version;
    op->check->generate(&suite);

    /* The order of the generators decides the case numbers, which replay commands hold. */
    derivation *job = derivation_start(&suite, op->check, choice.depth);
    add_special_scalars(job);
    add_lifecycle_cases(job);
    if (!choice.for_reference) {
        add_long_reductions(job);
        add_production_shapes(job);
        add_fast_path_cases(job);
        add_real_shapes(job);
    }
    add_constant_cases(job);
    if (!choice.for_reference && !choice.without_combinations && !op->definition)
        add_combinations_of(&suite);

    release(job);
    release(suite.base_cases);
    suite.base_cases = NULL;
    return suite;
}

static void spoil(const tn_tensor *input, uint32_t places) {
    int64_t count = part_count(input);
    if (places & SPOIL_EARLY)
        set_part(input, 0, NAN);
    if (places & SPOIL_MIDWAY)
        set_part(input, count / 2 + count / 50, -INFINITY);
    if (places & SPOIL_LATE)
        set_part(input, count - 1, NAN);
    if (places & SPOIL_LAST_WITH_INFINITY)
        set_part(input, count - 1, INFINITY);
}

void fill_case_input(const checked_op *op, const test_case *test, uint32_t index, const tn_tensor *input,
                     random_source *random) {
    const input_spec *spec = &test->inputs[index];
    if (spec->filling == CUSTOM)
        op->check->fill(test, input, random);
    else if (spec->filling >= ASSORTED)
        fill_assorted(input, spec, random);
    else if (spec->filling > CUSTOM)
        fill_pattern(input, spec, random);
    else
        fill_input(input, spec, random);

    if (part_count(input) > 0)
        spoil(input, spec->spoiled);

    bool is_factor = factor_inputs_of(op->check) >> index & 1 && tn_dtype_is_float(input->dtype);
    bool gets_powers_of_two = op->check->scaled_factors >> index & 1 && test->seed % 2;
    if (is_factor && test->exact_bits > 0)
        keep_bits(input, gets_powers_of_two ? 1 : test->exact_bits);
}

/* A call that cannot be read serves every dtype, so that its error gets reported. */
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

void give_usual_values(const checked_op *op, test_case *test) {
    if (op->definition) {
        give_first_samples_ranges(op->definition, test);
        return;
    }

    test_case fitted = *test;
    for (input_spec *input = fitted.inputs; input < fitted.inputs + TN_MAX_INPUT_FIELDS; input++)
        give_usual_range(input);
    fit_case(op->check, &fitted);
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (test->inputs[i].filling == UNIFORM && test->inputs[i].confinement == UNCONFINED)
            test->inputs[i] = fitted.inputs[i];
}

bool has_tolerance(const checked_op *op) {
    return op->check->compare;
}

static bool compare_output(const op_check *check, const case_result *result, int output) {
    if (output == 0 && check->compare)
        return check->compare(result);
    if (output > 0 && check->compare_further)
        return check->compare_further(result, output);
    return compare_exact(result, output, false);
}

/* Further outputs come first, since they may say which parts of the first output are meant to be missing. */
static bool compare_outputs(const op_check *check, const case_result *result) {
    if (!compare_known(result))
        return false;
    for (int output = TN_MAX_OUTPUTS - 1; output >= 0; output--)
        if (result->actual[output] && !compare_output(check, result, output))
            return false;
    return !result->actual[0] || compare_gain(check, result);
}

bool compare_result(const checked_op *op, const case_result *result) {
    if (flushes(&result->declared))
        return compare_allowing_flushed_operands(op->check, result, compare_outputs);
    return compare_outputs(op->check, result);
}
