#include "vendor_check.h"

#include "conformance/compare/functions.h"
#include "conformance/data/call_text.h"

static void give_sample_range(const tn_sample *sample, test_case *test) {
    bool has_range = sample->low != 0 || sample->high != 0;
    for (input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++) {
        if (input->filling == LITERAL || input->confinement == IN_RANGE)
            continue;
        input->low = has_range ? sample->low : -10;
        input->high = has_range ? sample->high : 10;
        input->confinement = IN_RANGE;
    }
}

void give_first_samples_ranges(const tn_operator *definition, test_case *test) {
    test_case sample;
    words problem;
    bool has_sample = read_call_text(definition->schema, definition->samples[0]->call,
                                     primary_dtype(definition->schema), &sample, &problem);

    for (int i = 0; has_sample && i < TN_MAX_INPUT_FIELDS; i++) {
        input_spec *input = &test->inputs[i];
        const input_spec *like = &sample.inputs[i];
        if (input->filling == LITERAL || input->confinement == IN_RANGE)
            continue;

        if (like->filling == LITERAL) {
            input->filling = LITERAL;
            input->literals = like->literals;
        }
        input->confinement = like->confinement;
        input->low = like->low;
        input->high = like->high;
    }

    give_sample_range(definition->samples[0], test);
}

bool is_call_of_dtype(const tn_operator *definition, const test_case *test, tn_dtype dtype) {
    uint32_t ranked = definition->ranked_input;
    bool resolve_chooses = is_host_input(definition->schema, ranked);
    tn_dtype named = test->inputs[ranked].dtype;
    return resolve_chooses || !named || named == dtype;
}

static confinement confinement_of(const tn_sample *sample) {
    if (sample->flags & TN_SAMPLE_ANY_VALUE)
        return UNCONFINED;
    return sample->flags & TN_SAMPLE_NAN ? IN_RANGE_OR_NAN : IN_RANGE;
}

/* An input whose range was spelled out in the `written` call keeps strictly to that range. */
static void mix_in_special_values(const tn_sample *sample, const test_case *written, test_case *test) {
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        input_spec *input = &test->inputs[i];
        if (input->filling == LITERAL)
            continue;
        input->filling = SPECIAL;
        input->literals = LITERALS(input->low, input->high, 0);
        if (written->inputs[i].confinement == UNCONFINED)
            input->confinement = confinement_of(sample);
    }
}

/* A case_maker: every input that has the first input's shape in the sample gets `dims`. */
static test_case reshaped_sample(case_suite *suite, shape dims) {
    test_case test = *suite->sample;
    for (input_spec *input = test.inputs; input < test.inputs + TN_MAX_INPUT_FIELDS; input++)
        if (input->dtype && input->filling != LITERAL &&
            shapes_equal(input->shape, suite->sample->inputs[0].shape))
            input->shape = dims;
    return test;
}

static void add_sample(case_suite *suite, const tn_sample *sample, const test_case *written) {
    test_case test = *written;
    give_sample_range(sample, &test);
    add_case(suite, LABEL("samples"), test); /* With no optional output, and no special value. */

    test.extra_outputs = count_fields(suite->schema->outputs) - 1;
    mix_in_special_values(sample, written, &test);
    for (int i = 0; i < by_tier(suite, 8, 64); i++)
        add_case(suite, LABEL("samples"), test);

    if (sample->flags & TN_SAMPLE_ANY_SHAPE) {
        suite->sample = &test;
        add_elementwise(suite, reshaped_sample);
        suite->sample = NULL;
        return;
    }

    add_layouts(suite, test);
    add_far(suite, test);
    add_stateful(suite, test);
}

static void generate(case_suite *suite) {
    const tn_sample *const *samples = suite->definition->samples;
    test_case test;
    words problem;
    for (int i = 0; samples[i]; i++) {
        if (!read_call_text(suite->schema, samples[i]->call, suite->dtype, &test, &problem)) {
            APPEND(suite->problem.text, "in the operator's sample %d, %s", i, problem.text);
            return;
        }
        if (is_call_of_dtype(suite->definition, &test, suite->dtype))
            add_sample(suite, samples[i], &test);
    }

    const char *timed = suite->definition->benchmark;
    if (timed && !read_call_text(suite->schema, timed, suite->dtype, &test, &problem))
        APPEND(suite->problem.text, "in the operator's benchmark, %s", problem.text);
    else if (suite->count == 0)
        APPEND(suite->problem.text, "the operator has no sample for %s; write T for the dtype under test",
               tn_dtype_name(suite->dtype));
}

static bool compare_output(const case_result *result, int output) {
    const tn_operator *definition = result->definition;
    tn_dtype dtype = tn_dtype_real(result->expected[output]->dtype);
    bool has_bound = definition->relative_error > 0 || definition->absolute_error > 0 ||
                     result->declared.function_error > 0;
    if (!has_bound || !tn_dtype_is_float(dtype))
        return compare_exact(result, output, false);

    /* Among the subnormals, an ulp is no longer in proportion to the value. */
    double absolute =
        epsilon_of(dtype) * definition->absolute_error + min_subnormal_of(dtype) * definition->relative_error;
    return compare_function(result, output, epsilon_of(dtype) * definition->relative_error, absolute);
}

static bool compare(const case_result *result) {
    return compare_output(result, 0);
}

const op_check vendor_check = {.generate = generate, .compare = compare, .compare_further = compare_output};
