#include "results.h"

#include <stdlib.h>

counts backend_counts(const backend_results *of) {
    counts sum = {0};
    for (const group *each = of->groups; each < of->groups + of->group_count; each++) {
        sum.passed += each->counts.passed;
        sum.failed += each->counts.failed;
        sum.refused += each->counts.refused;
        sum.skipped += each->counts.skipped;
        sum.known += each->counts.known;
    }
    return sum;
}

static bool ran_cases(const backend_results *of) {
    for (const group *each = of->groups; each < of->groups + of->group_count; each++)
        if (each->dtype && each->reached)
            return true;
    return false;
}

const char *backend_status(const backend_results *of) {
    if (backend_counts(of).failed)
        return "failed";
    return ran_cases(of) ? "passed" : of->required ? "failed" : "skipped";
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

const group *find_group(const backend_results *in, const char *op, tn_dtype dtype) {
    for (const group *each = in->groups; each < in->groups + in->group_count; each++)
        if (each->dtype && strcmp(each->op, op) == 0 && (each->dtype == dtype || !dtype))
            return each;
    return NULL;
}

group_name name_of(const group *which) {
    group_name name = {""};
    APPEND(name.text, "%s%s%s", which->op, which->dtype ? "." : "",
           which->dtype ? tn_dtype_name(which->dtype) : "");
    return name;
}

void finding_lines(FILE *to, const finding *which,
                   void (*line)(FILE *to, const char *label, const char *text)) {
    const verdict *found = &which->verdict;
    const char *const lines[][2] = {
        {"problem", found->message}, {"case", which->description},  {"setting", found->setting},
        {"element", found->element}, {"expected", found->expected}, {"actual", found->actual},
        {"bound", found->bound},     {"replay", which->replay},     {"saved", which->saved},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        if (lines[i][1] && lines[i][1][0])
            line(to, lines[i][0], lines[i][1]);
}

void results_free(results *all) {
    for (backend_results *each = all->backends; each < all->backends + all->backend_count; each++) {
        for (group *one = each->groups; one < each->groups + each->group_count; one++)
            for (finding *next, *found = one->findings; found; found = next) {
                next = found->next;
                free(found->replay);
                free(found->saved);
                free(found);
            }
        for (int i = 0; i < each->unexpected_count; i++)
            free(each->unexpected_passes[i]);
        free(each->unexpected_passes);
        free(each->groups);
    }
    free(all->backends);
}
