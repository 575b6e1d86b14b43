#include "results.h"

#include <stdlib.h>

void add_line(line_list *list, char *line) {
    list->lines = reallocarray(list->lines, (size_t)list->count + 1, sizeof line);
    if (!list->lines)
        exit(failure("out of memory"));
    list->lines[list->count++] = line;
}

void free_lines(line_list *list) {
    for (int i = 0; i < list->count; i++)
        free(list->lines[i]);
    free(list->lines);
}

counts backend_counts(const backend_results *tested) {
    counts sum = {0};
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++) {
        sum.passed += each->counts.passed;
        sum.failed += each->counts.failed;
        sum.refused += each->counts.refused;
        sum.skipped += each->counts.skipped;
        sum.known += each->counts.known;
    }
    return sum;
}

static bool ran_cases(const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->dtype && each->reached)
            return true;
    return false;
}

bool has_unchecked_cases(const backend_results *tested) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->counts.skipped > each->meaningless)
            return true;
    return false;
}

run_status backend_status(const results *all, const backend_results *tested) {
    if (backend_counts(tested).failed || (tested->required && !ran_cases(tested)))
        return RUN_FAILED;
    if (tested->comparison.worse.count > 0)
        return REGRESSED;
    if (!ran_cases(tested))
        return NOTHING_RAN;

    bool is_partial = all->filters.count > 0 || has_unchecked_cases(tested);
    if (tested->waivers.count > 0)
        return is_partial ? PARTIAL_WAIVED_PASS : WAIVED_PASS;
    return is_partial ? PARTIAL_PASS : PLAIN_PASS;
}

run_status overall_status(const results *all) {
    bool any_ran = false;
    run_status worst = PLAIN_PASS;
    for (const backend_results *each = all->backends; each < all->backends + all->backend_count; each++) {
        run_status status = backend_status(all, each);
        any_ran |= status != NOTHING_RAN;
        if (status != NOTHING_RAN && status > worst)
            worst = status;
    }
    return any_ran ? worst : RUN_FAILED;
}

const char *status_words(run_status status) {
    static const char *const names[] = {[PLAIN_PASS] = "passed",
                                        [PARTIAL_PASS] = "partial pass",
                                        [WAIVED_PASS] = "pass with waivers",
                                        [PARTIAL_WAIVED_PASS] = "partial pass with waivers",
                                        [NOTHING_RAN] = "skipped",
                                        [REGRESSED] = "regressed",
                                        [RUN_FAILED] = "failed"};
    return names[status];
}

words precision_words(const tn_precision *declared) {
    words text = {"nothing"};
    if (!declares_nothing(declared))
        tn_precision_describe(declared, text.text, sizeof text.text);
    return text;
}

/* An error that rounds to 0% or to 100% is still told from none, and from one past the bound. */
words share_words(double share) {
    words text = {""};
    if (share >= 100)
        APPEND(text.text, ">9999%%");
    else if (share > 0 && share < 0.01)
        APPEND(text.text, "<1%%");
    else
        APPEND(text.text, "%.0f%%", share > 1 ? ceil(100 * share) : 100 * share);
    return text;
}

words comparison_words(const comparison *changes) {
    words text = {""};
    APPEND(text.text, "%d worse, %d better", changes->worse.count, changes->better.count);
    if (changes->has_other_cases)
        APPEND(text.text, "; where it ran other cases, the counts and the errors are not compared");
    return text;
}

const group *find_group(const backend_results *tested, const char *op, tn_dtype dtype) {
    for (const group *each = tested->groups; each < tested->groups + tested->group_count; each++)
        if (each->dtype && strcmp(each->op, op) == 0 && each->dtype == dtype)
            return each;
    return NULL;
}

bool starts_op(const backend_results *tested, const group *cases) {
    return cases->dtype && (cases == tested->groups || strcmp(cases->op, cases[-1].op) != 0);
}

group_name name_of(const group *cases) {
    group_name name = {""};
    APPEND(name.text, "%s", cases->op);
    if (cases->dtype)
        APPEND(name.text, ".%s", tn_dtype_name(cases->dtype));
    return name;
}

void finding_lines(FILE *stream, const finding *failed, labelled_line line) {
    const verdict *found = &failed->verdict;
    const char *const lines[][2] = {
        {"problem", found->message}, {"call", failed->call},       {"case", failed->description},
        {"setting", found->setting}, {"element", found->element},  {"expected", found->expected},
        {"actual", found->actual},   {"bound", found->bound},      {"inputs", found->inputs},
        {"hint", failed->hint},      {"history", failed->history}, {"repeats", failed->repeats},
        {"replay", failed->replay},  {"saved", failed->saved},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i][1] && lines[i][1][0])
            line(stream, lines[i][0], lines[i][1]);
}

void results_free(results *all) {
    for (backend_results *each = all->backends; each < all->backends + all->backend_count; each++) {
        for (group *cases = each->groups; cases < each->groups + each->group_count; cases++)
            for (finding *next, *found = cases->findings; found; found = next) {
                next = found->next;
                free(found->replay);
                free(found->saved);
                free(found->call);
                free(found);
            }

        for (int i = 0; i < each->group_count; i++)
            free(each->groups[i].calls);
        free(each->groups);

        free_lines(&each->waivers);
        free_lines(&each->unexpected_passes);
        free_lines(&each->comparison.worse);
        free_lines(&each->comparison.better);
        free(each->comparison.baseline);
    }
    free(all->backends);
}
