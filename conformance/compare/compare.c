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

/* How far apart two values are. A NaN or an infinity on one side only is infinitely far. */
static double distance(double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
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
        if (!(either_zero && a == 0 && b == 0))
            note_wrong(&found, part, distance(a, b));
    }
    return report_worst(result, output, found, 0);
}

bool compare_within(const case_result *result, int output, const double *bounds) {
    const tn_tensor *actual = result->actual[output], *expected = result->expected[output];
    mismatches found = {0};
    for (int64_t part = 0, count = part_count(actual); part < count; part++) {
        double error = distance(get_part(actual, part), get_part(expected, part));
        if (error > bounds[part] || (isinf(error) && isinf(bounds[part])))
            note_wrong(&found, part, error / bounds[part]);
    }
    return found.count == 0 || report_worst(result, output, found, bounds[found.part]);
}

bool compare_close(const case_result *result, int output, double relative, double absolute) {
    const tn_tensor *expected = result->expected[output];
    double *bounds = allocate((size_t)part_count(expected) * sizeof *bounds);
    for (int64_t part = 0, count = part_count(expected); part < count; part++) {
        double value = get_part(expected, part);
        if (isfinite(value))
            bounds[part] = relative * fabs(value) + absolute;
    }

    bool passed = compare_within(result, output, bounds);
    release(bounds);
    return passed;
}

double after_rounding(double bound, double value, tn_dtype dtype) {
    bound += epsilon_of(dtype) * (fabs(value) + bound) + min_subnormal_of(dtype);
    return isinf(tn_round_float(fabs(value) + bound, dtype)) ? NAN : bound;
}

bool compare_known(const case_result *result) {
    const test_case *test = result->test;
    for (int part = 0; part < test->known.count; part++) {
        double known = test->known.values[part], bound = test->known_absolute;
        if (isfinite(known))
            bound += test->known_relative * fabs(known);
        if (distance(get_part(result->actual[0], part), known) > bound)
            return reject_part(result, 0, part, value_words(tn_f64(known)).text, bound,
                               "a value differs from the known answer");
    }
    return true;
}
