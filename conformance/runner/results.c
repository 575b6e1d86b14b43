#include "results.h"

#include <stdlib.h>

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

const char *backend_status(const backend_results *tested) {
    if (backend_counts(tested).failed)
        return "failed";
    if (ran_cases(tested))
        return "passed";
    return tested->required ? "failed" : "skipped";
}

bool results_pass(const results *all) {
    bool any = false;
    for (const backend_results *each = all->backends; each < all->backends + all->backend_count; each++) {
        if (strcmp(backend_status(each), "failed") == 0)
            return false;
        any |= ran_cases(each);
    }
    return any;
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

void finding_lines(FILE *stream, const finding *failed,
                   void (*line)(FILE *stream, const char *label, const char *text)) {
    const verdict *found = &failed->verdict;
    const char *const lines[][2] = {
        {"problem", found->message},  {"call", failed->call},      {"case", failed->description},
        {"setting", found->setting},  {"element", found->element}, {"expected", found->expected},
        {"actual", found->actual},    {"bound", found->bound},     {"inputs", found->inputs},
        {"history", failed->history}, {"replay", failed->replay},  {"saved", failed->saved},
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

        for (int i = 0; i < each->unexpected_count; i++)
            free(each->unexpected_passes[i]);
        for (int i = 0; i < each->group_count; i++)
            free(each->groups[i].calls);
        free(each->unexpected_passes);
        free(each->groups);
    }
    free(all->backends);
}
