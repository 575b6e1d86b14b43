#include "baseline.h"

#include <errno.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "groups.h"

enum { MAX_REPORT_MEBIBYTES = 64 };

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int64_t count_of(const json_t *object, const char *key) {
    return (int64_t)fmin(fmax(json_number_value(json_object_get(object, key)), 0), 0x1p53);
}

/* ---- Reading ---- */

static int parse(baseline *old, FILE *file) {
    struct stat about;
    if (fstat(fileno(file), &about) == 0 && about.st_size > MAX_REPORT_MEBIBYTES << 20)
        return failure("%s is larger than the limit of %d MiB", old->path, MAX_REPORT_MEBIBYTES);

    /* A byte-order mark starts with one of these bytes, and JSON never does. */
    int first = getc(file);
    if (first == 0xff || first == 0xfe)
        return failure("%s is not UTF-8 text: it is UTF-16; save it as UTF-8", old->path);
    if (first == EOF && ferror(file))
        return failure("cannot read %s: %s", old->path, strerror(errno));
    if (first == 0xef) {
        getc(file);
        getc(file);
    } else {
        ungetc(first, file);
    }

    json_error_t error;
    old->report = json_loadf(file, 0, &error);
    if (!old->report)
        return failure("%s:%d: not a report of tenon conform --json: %s", old->path, error.line, error.text);
    return SUCCESS;
}

static bool has_groups(const json_t *backend) {
    const json_t *groups = json_object_get(backend, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++)
        if (!text_of(json_array_get(groups, i), "op")[0] ||
            !json_is_number(json_object_get(json_array_get(groups, i), "failed")))
            return false;
    return json_is_array(groups) && text_of(backend, "name")[0];
}

int baseline_read(baseline *old, const char *path) {
    old->path = path;
    FILE *file = fopen(path, "re");
    if (!file)
        return failure("cannot read %s: %s", path, strerror(errno));
    int status = parse(old, file);
    fclose(file);
    CHECK(status);

    const json_t *backends = json_object_get(old->report, "backends");
    bool is_report = json_array_size(backends) > 0;
    for (size_t i = 0; i < json_array_size(backends); i++)
        is_report &= has_groups(json_array_get(backends, i));
    return is_report
               ? SUCCESS
               : failure("%s is not a report of tenon conform --json: it lacks backends with groups", path);
}

void baseline_free(baseline *old) {
    json_decref(old->report);
}

/* Two versions of a plugin usually lie in two folders or have two names. NULL if the report lacks it. */
static const json_t *find_backend(const baseline *old, const results *all, const char *target) {
    const json_t *backends = json_object_get(old->report, "backends"), *found = NULL;
    if (all->backend_count == 1 && json_array_size(backends) == 1)
        return json_array_get(backends, 0);

    for (size_t i = 0; i < json_array_size(backends); i++) {
        const char *name = text_of(json_array_get(backends, i), "name");
        if (strcmp(name, target) == 0 || (!found && strcmp(basename(name), basename(target)) == 0))
            found = json_array_get(backends, i);
    }
    return found;
}

int baseline_check_targets(const baseline *old, const results *all) {
    for (int i = 0; i < all->backend_count; i++)
        if (find_backend(old, all, all->backends[i].target))
            return SUCCESS;
    return failure("%s has no backend of this run; give each the name that it has there", old->path);
}

/* ---- Comparing ---- */

/* What a report says of one group. A report of 1.1 has no errors, and its backends could declare nothing. */
static group read_group(const json_t *entry) {
    const json_t *declared = json_object_get(entry, "precision"),
                 *share = json_object_get(entry, "worst_error_share");
    group before = {
        .counts = {count_of(entry, "passed"), count_of(entry, "failed"), count_of(entry, "refused"),
                   count_of(entry, "skipped"), count_of(entry, "known_failures")},
        .reduced_only = count_of(entry, "reduced_only"),
        .on_reference = json_is_true(json_object_get(entry, "on_reference")),
        .worst_share = json_is_number(share) ? json_number_value(share) : NAN,
        .declared = {.operand_bits = (int32_t)fmin((double)count_of(declared, "operand_bits"), DBL_MANT_DIG),
                     .function_error = json_number_value(json_object_get(declared, "function_error"))}};
    for (size_t i = 0; i < COUNT_OF(precision_flags); i++)
        if (json_is_true(json_object_get(declared, precision_flags[i].name)))
            before.declared.flags |= precision_flags[i].flag;

    APPEND(before.op, "%s", text_of(entry, "op"));
    if (tn_dtype_parse(text_of(entry, "dtype"), &before.dtype) != TN_OK)
        before.dtype = 0;
    return before;
}

TN_PRINTF(4)
static void note_change(comparison *found, bool is_worse, const group *cases, const char *how, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, how);
    if (vasprintf(&text, how, arguments) < 0)
        exit(failure("out of memory"));
    va_end(arguments);

    add_line(is_worse ? &found->worse : &found->better, format("%s %s", name_of(cases).text, text));
    free(text);
}

static int64_t case_count(const group *cases) {
    counts tally = cases->counts;
    return tally.passed + tally.failed + tally.refused + tally.skipped + tally.known;
}

static bool fails(const group *cases) {
    return cases->counts.failed > 0 || cases->counts.known > 0;
}

/* A waiver is no cure, and nor is a run of fewer cases. A failure that loses its waiver is no new fault. */
static void compare_failures(comparison *found, const group *before, const group *now, bool has_same_cases) {
    bool may_lack_the_case = case_count(now) < case_count(before);
    if (fails(now) && !fails(before))
        note_change(found, true, now,
                    now->counts.failed ? "now fails" : "now has failures, which are waived");
    else if (fails(before) && !fails(now) && !may_lack_the_case)
        note_change(found, false, now, "no longer fails");
    else if (has_same_cases && !before->counts.failed &&
             now->counts.failed + now->counts.known != before->counts.known)
        note_change(found, now->counts.failed + now->counts.known > before->counts.known, now,
                    "has %" PRId64 " failures, and had %" PRId64, now->counts.failed + now->counts.known,
                    before->counts.known);
}

static double refused_share(const group *cases) {
    return (double)cases->counts.refused / fmax(1, (double)(case_count(cases) - cases->counts.skipped));
}

/* Other cases are refused at another rate, so between those only a large change counts. */
static void compare_refusals(comparison *found, const group *before, const group *now, bool has_same_cases) {
    const double large_change = 0.25;
    bool both_ran_through = !before->counts.failed && !now->counts.failed;
    if (now->on_reference != before->on_reference)
        note_change(found, now->on_reference, now,
                    now->on_reference ? "has no kernel any more" : "now has a kernel");
    else if (both_ran_through && has_same_cases && now->counts.refused != before->counts.refused)
        note_change(found, now->counts.refused > before->counts.refused, now,
                    "refuses %" PRId64 " cases, and refused %" PRId64, now->counts.refused,
                    before->counts.refused);
    else if (both_ran_through && 2 * case_count(now) > case_count(before) &&
             refused_share(now) > refused_share(before) + large_change)
        note_change(found, true, now, "refuses %s of its cases, and refused %s",
                    share_words(refused_share(now)).text, share_words(refused_share(before)).text);
    else if (now->counts.refused > 0 && !now->reached && before->counts.passed > before->counts.refused)
        note_change(found, true, now, "now refuses every case");
}

/* An error within its bound varies with the order of a sum, so only a large change counts. */
static bool is_much_larger(double share, double other) {
    return share > 2 * other && share > other + 0.1;
}

static void compare_precision(comparison *found, const group *before, const group *now, bool has_same_cases) {
    if (!same_precision(&before->declared, &now->declared)) {
        tn_precision loosest = loosest_of(before->declared, &now->declared);
        note_change(found, !same_precision(&loosest, &before->declared), now, "declares %s, and declared %s",
                    precision_words(&now->declared).text, precision_words(&before->declared).text);
        return;
    }

    if (now->reduced_only > 0 && before->reduced_only == 0)
        note_change(found, true, now, "now needs precision = reduced");
    else if (has_same_cases && now->reduced_only == 0 && before->reduced_only > 0)
        note_change(found, false, now, "no longer needs precision = reduced");

    bool has_grown = is_much_larger(now->worst_share, before->worst_share);
    bool has_changed = has_grown || is_much_larger(before->worst_share, now->worst_share);
    if (has_same_cases && has_changed && !fails(before) && !fails(now))
        note_change(found, has_grown, now, "has a worst error of %s of its bound, and had %s",
                    share_words(now->worst_share).text, share_words(before->worst_share).text);
}

static bool has_same_seed(const baseline *old, const run_options *options) {
    return strtoull(text_of(old->report, "seed"), NULL, 10) == options->seed &&
           strcmp(text_of(old->report, "tier"), options->full ? "full" : "quick") == 0;
}

static const group *counterpart(const backend_results *tested, const group *before) {
    if (before->dtype)
        return find_group(tested, before->op, before->dtype);
    return tested->group_count > 0 && strcmp(tested->groups->op, before->op) == 0 ? tested->groups : NULL;
}

void compare_with_baseline(const baseline *old, const results *all, backend_results *tested) {
    const json_t *backend = find_backend(old, all, tested->target),
                 *groups = json_object_get(backend, "groups");
    comparison *found = &tested->comparison;
    if (!backend)
        return;
    found->baseline = format("%s (%s, version %s)", old->path, text_of(backend, "name"),
                             text_of(backend, "version")[0] ? text_of(backend, "version") : "unknown");

    bool *was_there = allocate((size_t)tested->group_count);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        group before = read_group(json_array_get(groups, i));
        const group *now = counterpart(tested, &before);
        if (!now && before.dtype && would_test(all->options, before.op, before.dtype))
            note_change(found, true, &before, "is no longer claimed");
        if (!now || case_count(now) == 0 || (now->counts.skipped > 0 && !now->reached && !fails(now)))
            continue;

        bool has_same_cases = has_same_seed(old, all->options) && case_count(now) == case_count(&before);
        found->has_other_cases |= !has_same_cases;
        was_there[now - tested->groups] = true;
        compare_failures(found, &before, now, has_same_cases);
        compare_refusals(found, &before, now, has_same_cases);
        compare_precision(found, &before, now, has_same_cases);
    }

    for (int i = 0; i < tested->group_count; i++)
        if (!was_there[i] && tested->groups[i].dtype && tested->groups[i].reached > 0)
            note_change(found, fails(&tested->groups[i]), &tested->groups[i],
                        fails(&tested->groups[i]) ? "is new, and fails" : "is new");
    free(was_there);
}
