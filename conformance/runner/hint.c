#include "hint.h"

enum { MAX_SAMPLE = 400, CASES_PER_LABEL = 12, SEARCH_SECONDS = 60 };

/* The most elements that the inputs of a case in the sample have. */
enum { SMALL_CASE = 8000, LONG_SUM = 100000 };

/* From the tightest to the loosest. */
static const double function_errors[] = {0, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2};
enum { TF32_BITS = 11 };
static const int32_t float_bits[] = {16, TF32_BITS, 8};
static const int32_t fixed_point_bits[] = {16, 15, 14, 12};

typedef struct search {
    worker *process;
    tn_precision declared;
    double deadline;

    /* The failing cases, and then the sample. A case that refutes a declaration moves to the front. */
    const test_case *cases[MAX_SAMPLE];
    int count;

    /* A bound by norms is wide on dense data, so such a declaration must also pass these. */
    const test_case *long_sums[MAX_SAMPLE];
    int long_sum_count;
} search;

static int64_t input_elements(const test_case *test) {
    int64_t total = 0;
    for (const input_spec *input = test->inputs; input < test->inputs + TN_MAX_INPUT_FIELDS; input++)
        total += input->dtype ? shape_count(input->shape) : 0;
    return total;
}

/* Whether the case is among the CASES_PER_LABEL that are spread evenly over those of its label. */
static bool stands_for_its_label(const worker_list *suite, const test_case *test) {
    const test_case *first = suite->items;
    int64_t before = 0, count = 0;
    for (const test_case *each = first; each < first + suite->count; each++)
        if (strcmp(each->label, test->label) == 0 && input_elements(each) <= SMALL_CASE) {
            before += each < test;
            count++;
        }
    return before % (count / CASES_PER_LABEL + 1) == 0;
}

static void draw_sample(search *job, const worker_list *suite) {
    const test_case *first = suite->items;
    for (const test_case *each = first; each < first + suite->count; each++) {
        int64_t elements = input_elements(each);
        bool is_long_sum = strcmp(each->label, "exact-sums") == 0 && elements <= LONG_SUM;
        if (each->scenario != PLAIN)
            continue;
        if (is_long_sum && job->long_sum_count < MAX_SAMPLE)
            job->long_sums[job->long_sum_count++] = each;
        else if (elements <= SMALL_CASE && job->count < MAX_SAMPLE && stands_for_its_label(suite, each))
            job->cases[job->count++] = each;
    }
}

static bool all_pass(const search *job, const test_case **cases, int count, const tn_precision *assumed) {
    for (int i = 0; i < count; i++) {
        if (now_seconds() > job->deadline)
            return false;
        if (worker_check_case(job->process, cases[i], (check_extras){.assumed = *assumed}).outcome != FAILED)
            continue;

        const test_case *refuter = cases[i];
        cases[i] = cases[0];
        cases[0] = refuter;
        return false;
    }
    return true;
}

static bool explains(search *job, const tn_precision *assumed) {
    tn_precision whole = loosest_of(job->declared, assumed);
    return all_pass(job, job->cases, job->count, assumed) &&
           (!is_normwise(&whole) || all_pass(job, job->long_sums, job->long_sum_count, assumed));
}

/* Takes `tighter` if it explains the failure as well. */
static bool tighten(search *job, tn_precision *found, tn_precision tighter) {
    if (!same_precision(found, &tighter) && !explains(job, &tighter))
        return false;
    *found = tighter;
    return true;
}

/* The loosest declaration with these flags, tightened one field at a time. `bits` has `count` choices. */
static bool try_kind(search *job, uint32_t flags, const int32_t *bits, size_t count, tn_precision *found) {
    /* The flags alone are often enough, which saves two passes over the sample. */
    *found = (tn_precision){.flags = flags};
    if (flags && count == 0 && explains(job, found))
        return true;

    *found = (tn_precision){.flags = flags | TN_PRECISION_FLUSH,
                            .operand_bits = count > 0 ? bits[count - 1] : 0,
                            .function_error = function_errors[COUNT_OF(function_errors) - 1]};
    if (!explains(job, found))
        return false;

    for (size_t i = 0; !tighten(job, found,
                                (tn_precision){.flags = found->flags,
                                .operand_bits = found->operand_bits,
                                .function_error = function_errors[i]});)
        i++;
    for (size_t i = 0; i < count && !tighten(job, found,
                                             (tn_precision){.flags = found->flags,
                                             .operand_bits = bits[i],
                                             .function_error = found->function_error});)
        i++;
    tighten(job, found,
            (tn_precision){.flags = flags,
                           .operand_bits = found->operand_bits,
                           .function_error = found->function_error});
    return true;
}

/* Fewer bits come after the norms, since small whole numbers can make a transform exact. A plan that has said
 * that it mixes, or has the bits of a float, is not offered another kind of bound, which would only hide its
 * fault. */
static bool try_each_kind(search *job, tn_precision *found) {
    const tn_precision *declared = &job->declared;
    if (try_kind(job, 0, NULL, 0, found))
        return true;
    if (mixes(declared))
        return false;
    if (declared->operand_bits > 0) {
        if (!is_normwise(declared) && try_kind(job, 0, float_bits, COUNT_OF(float_bits), found))
            return true;
        return declared->operand_bits > TF32_BITS &&
               try_kind(job, TN_PRECISION_NORMWISE, fixed_point_bits, COUNT_OF(fixed_point_bits), found);
    }

    if (try_kind(job, TN_PRECISION_NORMWISE, NULL, 0, found))
        return true;
    if (try_kind(job, TN_PRECISION_MIXES, NULL, 0, found))
        return true;
    if (!is_normwise(declared) && try_kind(job, 0, float_bits, COUNT_OF(float_bits), found))
        return true;
    return try_kind(job, TN_PRECISION_NORMWISE, fixed_point_bits, COUNT_OF(fixed_point_bits), found);
}

void find_hint(worker *process, const worker_list *suite, const test_case *original, const diagnosis *failed,
               tn_precision *found) {
    search *job = allocate(sizeof *job);
    *job = (search){.process = process,
                    .declared = failed->verdict.declared,
                    .deadline = now_seconds() + SEARCH_SECONDS,
                    .cases = {&failed->test, original},
                    .count = 2};

    bool is_explained = !declares_nothing(found) && explains(job, found);
    if (!is_explained) {
        draw_sample(job, suite);
        is_explained = try_each_kind(job, found);
    }

    /* A search that was cut short would advise a looser declaration than the backend needs. */
    if (!is_explained || now_seconds() > job->deadline)
        *found = (tn_precision){0};
    release(job);
}
