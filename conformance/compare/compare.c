#include "compare.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool reject(const case_result *result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->verdict->message, sizeof result->verdict->message, format, arguments);
    va_end(arguments);
    result->verdict->outcome = FAILED;
    return false;
}

static words part_words(const tn_tensor *tensor, int64_t part) {
    tn_dtype real = tn_dtype_real(tensor->dtype);
    uint64_t bits = 0;
    memcpy(&bits, part_at(tensor, part), (size_t)tn_dtype_size(real));
    words text = element_words(part_at(tensor, part), real);
    APPEND(text.text, " (0x%0*" PRIx64 ")", 2 * (int)tn_dtype_size(real), bits);
    return text;
}

bool reject_part(const case_result *result, int output, int64_t part, const char *expected, double bound,
                 const char *why) {
    const tn_tensor *actual = result->actual[output];
    bool is_complex = tn_dtype_is_complex(actual->dtype);
    verdict *report = result->verdict;
    report->output = output;
    report->part = part;
    if (!(report->worst_share > 1))
        report->worst_share = INFINITY;

    APPEND(report->element, "%s%s", result->schema->outputs[output]->name,
           index_words(actual, part >> is_complex).text);
    if (is_complex)
        APPEND(report->element, "%s", part % 2 ? ".im" : ".re");

    APPEND(report->expected, "%s", expected ? expected : part_words(result->expected[output], part).text);
    APPEND(report->actual, "%s", part_words(actual, part).text);
    if (bound > 0)
        APPEND(report->bound, "%.3g", bound);
    else
        APPEND(report->bound, "exact");
    return reject(result, "%s", why);
}

static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

double flushed_distance(const case_result *result, int output, double actual, double expected) {
    tn_dtype dtype = tn_dtype_real(result->actual[output]->dtype);
    if (!flushes(&result->declared) || !tn_dtype_is_float(dtype) || !isfinite(expected))
        return distance(actual, expected);

    double limit = subnormal_limit_of(dtype);
    return fabs(actual) < limit ? fmax(fabs(expected) - limit, 0) : distance(actual, expected);
}

void note_error(const case_result *result, double error, double bound) {
    if (error > 0 && error / bound > result->verdict->worst_share)
        result->verdict->worst_share = error / bound;
}

/* The number of wrong values, and the value that is furthest off. */
typedef struct mismatches {
    int64_t count, part;
    double excess;
} mismatches;

static void note_wrong(mismatches *so_far, int64_t part, double excess) {
    if (so_far->count++ == 0 || excess > so_far->excess) {
        so_far->part = part;
        so_far->excess = excess;
    }
}

static bool report_worst(const case_result *result, int output, mismatches found, double bound) {
    char why[96];
    snprintf(why, sizeof why, "%" PRId64 " of %" PRId64 " values differ from the reference's", found.count,
             part_count(result->actual[output]));
    return found.count == 0 || reject_part(result, output, found.part, NULL, bound, why);
}

bool same_part(const tn_tensor *a, const tn_tensor *b, int64_t part) {
    size_t size = (size_t)tn_dtype_size(tn_dtype_real(a->dtype));
    if (memcmp(part_at(a, part), part_at(b, part), size) == 0)
        return true;
    return isnan(get_part(a, part)) && isnan(get_part(b, part));
}

bool compare_exact(const case_result *result, int output, bool either_zero) {
    const tn_tensor *actual = result->actual[output], *expected = result->expected[output];
    if (is_identical(result, output))
        return true;

    mismatches found = {0};
    for (int64_t part = 0, count = part_count(actual); part < count; part++) {
        if (same_part(actual, expected, part))
            continue;
        double a = get_part(actual, part), b = get_part(expected, part);
        bool is_tiny =
            fabs(a) < subnormal_limit_of(actual->dtype) && tn_dtype_is_float(tn_dtype_real(actual->dtype));
        bool is_flushed =
            flushes(&result->declared) && is_tiny && flushed_distance(result, output, a, b) == 0;
        if (!is_flushed && !(either_zero && a == 0 && b == 0))
            note_wrong(&found, part, distance(a, b));
    }
    return report_worst(result, output, found, 0);
}

bool compare_within(const case_result *result, int output, const double *bounds) {
    const tn_tensor *actual = result->actual[output], *expected = result->expected[output];
    mismatches found = {0};
    for (int64_t part = 0, count = part_count(actual); part < count; part++) {
        double error = flushed_distance(result, output, get_part(actual, part), get_part(expected, part));
        note_error(result, error, bounds[part]);
        if (error > bounds[part] || (isinf(error) && isinf(bounds[part])))
            note_wrong(&found, part, error / bounds[part]);
    }
    return found.count == 0 || report_worst(result, output, found, bounds[found.part]);
}

bool compare_exact_sum(const case_result *result, double terms) {
    const tn_tensor *expected = result->expected[0];
    if (!flushes(&result->declared) || !tn_dtype_is_float(tn_dtype_real(expected->dtype)) ||
        is_identical(result, 0))
        return compare_exact(result, 0, false);

    /* A lost term can also tip a rounding, but only where the last place is about as small as the term. */
    double lost = 4 * terms * min_normal_of(expected->dtype);
    double unaffected = lost / epsilon_of(working_dtype(expected->dtype));
    double *bounds = allocate((size_t)part_count(expected) * sizeof *bounds);
    for (int64_t part = 0, count = part_count(expected); part < count; part++) {
        double magnitude = fabs(get_part(expected, part));
        if (magnitude < unaffected)
            bounds[part] = lost + epsilon_of(expected->dtype) * magnitude;
    }

    bool passed = compare_within(result, 0, bounds);
    release(bounds);
    return passed;
}

double after_rounding(const case_result *result, double bound, double value, tn_dtype dtype) {
    dtype = tn_dtype_real(dtype);
    bound += epsilon_of(dtype) * (fabs(value) + bound) + underflow_of(&result->declared, dtype);
    return isinf(tn_round_float(fabs(value) + bound, dtype)) ? NAN : bound;
}

/* Known answers are for IEEE arithmetic. A plan that declares less is held to its bound by the comparison
 * with the reference, so here it gets generous room. What remains is the check of NaNs, infinities and
 * conventions.
 */
static double room_for_declared(const case_result *result) {
    enum { MARGIN = 32 };
    const tn_precision *declared = &result->declared;
    double relative = declared->function_error + operand_unit(declared);
    if (is_normwise(declared))
        relative += TRANSFORM_ROUNDINGS * FLT_EPSILON;

    double largest = 0;
    const literals *known = &result->test->known;
    for (int part = 0; part < known->count; part++)
        if (isfinite(known->values[part]))
            largest = fmax(largest, fabs(known->values[part]));
    return MARGIN * relative * largest;
}

bool compare_known(const case_result *result) {
    const test_case *test = result->test;
    for (int part = 0; part < test->known.count; part++) {
        double known = test->known.values[part], actual = get_part(result->actual[0], part);
        double bound = test->known_absolute + room_for_declared(result);
        if (isfinite(known))
            bound += test->known_relative * fabs(known);

        /* A declared error may carry the largest finite value to infinity. */
        bool may_overflow = result->declared.function_error > 0 && isfinite(known) &&
                            isnan(after_rounding(result, bound, known, result->actual[0]->dtype));
        if (!isfinite(actual) && (may_overflow || mixes(&result->declared)))
            continue;
        if (flushed_distance(result, 0, actual, known) > bound)
            return reject_part(result, 0, part, value_words(tn_f64(known)).text, bound,
                               "a value differs from the known answer");
    }
    return true;
}
