/* Flushing can change a result by any amount, as in 1 / x or x > 0, so no bound can allow for it. The
 * reference runs again instead, for each choice of the operands that are flushed. A kernel may flush in its
 * vector loop and not in its tail, so each element may follow another choice. */
#include "flushed.h"

/* A choice has bit i for input i, and these. */
enum { ATTRIBUTES = 1 << TN_MAX_INPUT_FIELDS, TO_POSITIVE_ZERO = 2 * ATTRIBUTES };

static double flushed(double value, tn_dtype dtype, uint32_t choice) {
    if (!is_subnormal(value, dtype))
        return value;
    return choice & TO_POSITIVE_ZERO ? 0 : copysign(0, value);
}

/* Returns whether any attribute has changed. */
static bool flush_attributes(test_case *test, uint32_t choice) {
    bool has_changed = false;
    for (attr_spec *attr = test->attrs; attr < test->attrs + TN_MAX_ATTRS; attr++)
        if (attr->value.type == TN_VALUE_F64 && is_subnormal(attr->value.f, test->dtype)) {
            attr->value.f = flushed(attr->value.f, test->dtype, choice);
            has_changed = true;
        }
    return has_changed;
}

static uint32_t flushable_operands(const case_result *result) {
    test_case test = *result->test;
    uint32_t found = flush_attributes(&test, 0) ? ATTRIBUTES : 0;
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (result->inputs[i] && has_subnormals(result->inputs[i]))
            found |= 1U << i;
    return found;
}

static tn_tensor *flushed_copy(const tn_tensor *input, uint32_t choice) {
    tn_tensor *copy = dense_copy(input);
    for (int64_t part = 0, count = part_count(copy); part < count; part++)
        if (is_subnormal(get_part(copy, part), copy->dtype))
            set_part(copy, part, flushed(get_part(copy, part), copy->dtype, choice));
    return copy;
}

static bool is_nearer(const case_result *flushing, const case_result *nearest, int output, int64_t part) {
    const tn_tensor *actual = flushing->actual[output];
    if (same_part(actual, flushing->expected[output], part))
        return true;
    double value = get_part(actual, part);
    return flushed_distance(flushing, output, value, get_part(flushing->expected[output], part)) <
           flushed_distance(flushing, output, value, get_part(nearest->expected[output], part));
}

static void keep_nearest(const case_result *flushing, const case_result *nearest) {
    for (int output = 0; output < TN_MAX_OUTPUTS; output++) {
        const tn_tensor *expected = flushing->expected[output];
        for (int64_t part = 0, count = expected ? part_count(expected) : 0; part < count; part++)
            if (is_nearer(flushing, nearest, output, part))
                memcpy(part_at(nearest->expected[output], part), part_at(expected, part),
                       (size_t)tn_dtype_size(tn_dtype_real(expected->dtype)));
    }
}

typedef struct search {
    const op_check *check;
    outputs_comparison compare;
    verdict before;

    /* The case, with the expected value of each element that is nearest to the actual value so far. */
    case_result nearest;
} search;

static bool compare_afresh(const search *job, const case_result *result) {
    *result->verdict = job->before;
    return job->compare(job->check, result);
}

/* Whether one choice explains the whole result. */
static bool try_choice(const search *job, uint32_t choice) {
    test_case test = *job->nearest.test;
    case_result flushing = job->nearest;
    flushing.test = &test;
    memset(flushing.expected, 0, sizeof flushing.expected);
    if (choice & ATTRIBUTES)
        flush_attributes(&test, choice);
    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (choice >> i & 1)
            flushing.inputs[i] = flushed_copy(flushing.inputs[i], choice);

    tn_attr attrs[TN_MAX_ATTRS];
    dense_call call = call_of_case(flushing.schema, &test, flushing.inputs, attrs);
    bool is_valid = call_dense(&flushing.reference, &call, flushing.expected) == TN_OK;
    bool passed = is_valid && compare_afresh(job, &flushing);
    if (is_valid && !passed)
        keep_nearest(&flushing, &job->nearest);

    for (int i = 0; i < TN_MAX_INPUT_FIELDS; i++)
        if (choice >> i & 1)
            release(flushing.inputs[i]);
    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        release(flushing.expected[i]);
    return passed;
}

bool compare_allowing_flushed_operands(const op_check *check, const case_result *result,
                                       outputs_comparison compare) {
    search job = {.check = check, .compare = compare, .before = *result->verdict, .nearest = *result};
    if (compare(check, result))
        return true;
    uint32_t flushable = flushable_operands(result);
    if (!flushable)
        return false;

    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        if (result->expected[i])
            job.nearest.expected[i] = dense_copy(result->expected[i]);

    /* Every subset of the flushable operands, starting with all of them. */
    bool passed = false;
    for (uint32_t choice = flushable; choice && !passed; choice = (choice - 1) & flushable)
        passed = try_choice(&job, choice) || try_choice(&job, choice | TO_POSITIVE_ZERO);
    passed = passed || compare_afresh(&job, &job.nearest);

    for (int i = 0; i < TN_MAX_OUTPUTS; i++)
        release(job.nearest.expected[i]);
    return passed;
}
