/* What a run found, and the reports of it. */
#ifndef CONFORMANCE_RUNNER_RESULTS_H
#define CONFORMANCE_RUNNER_RESULTS_H

#include "conformance/io/program.h"
#include "conformance/workers/worker.h"

enum { MAX_REASONS = 4 };

/* For "op.dtype/label". */
enum { CASE_NAME_SIZE = OP_NAME_SIZE + 64 };

typedef struct counts {
    int64_t passed, failed, refused, skipped, known;
} counts;

/* Why cases were refused or skipped. A group keeps MAX_REASONS of these, and counts any further reasons under
 * the last. */
typedef struct reason {
    outcome outcome;
    int64_t count;
    char text[200];
} reason;

static inline const char *reason_word(const reason *cause) {
    return cause->outcome == REFUSED ? "refused" : "skipped";
}

/* One reported failure. */
typedef struct finding {
    struct finding *next;
    char name[CASE_NAME_SIZE], description[768];
    const char *history; /* Whether the failure depends on earlier cases, or NULL. */
    char *replay;
    char *saved, *call; /* These may be NULL. */
    verdict verdict;
} finding;

/* One operator and dtype, or the ABI checks, whose dtype is 0. */
typedef struct group {
    char op[OP_NAME_SIZE];
    tn_dtype dtype;
    bool on_reference; /* The backend defines the operator, and has no kernel for the dtype. */
    int *calls;        /* With a call list: the indices of its lines for this operator and dtype. */
    int call_count;
    counts counts;
    int64_t reached; /* Cases that the backend ran. */
    double seconds;
    reason reasons[MAX_REASONS];
    finding *findings;
} group;

typedef struct backend_results {
    const char *target;
    target_info info;
    bool required; /* If the backend is unavailable, that is a failure. */
    group *groups;
    int group_count;
    char **unexpected_passes; /* "FILE:LINE: PATTERN". */
    int unexpected_count;
    double seconds;
} backend_results;

typedef struct results {
    uint64_t seed;
    bool full;
    backend_results *backends;
    int backend_count;
} results;

counts backend_counts(const backend_results *tested);

/* "passed", "failed" or "skipped". A backend passes only if it ran cases and none failed. */
const char *backend_status(const backend_results *tested);
bool results_pass(const results *all);

/* The group of an operator and dtype, or NULL. */
const group *find_group(const backend_results *tested, const char *op, tn_dtype dtype);

/* Whether a group is the first of its operator. The operator's other groups follow it. */
bool starts_op(const backend_results *tested, const group *cases);

void results_free(results *all);

void report_text(FILE *stream, const backend_results *tested);
void report_json(FILE *stream, const results *all);
void report_junit(FILE *stream, const results *all);
void report_html(FILE *stream, const results *all);
extern const struct file_kind junit_report, html_report;

/* For the reports: calls `line` with each labelled line of a finding that has something to say. */
void finding_lines(FILE *stream, const finding *failed,
                   void (*line)(FILE *stream, const char *label, const char *text));

/* "clip.f32", or "abi". */
typedef struct group_name {
    char text[OP_NAME_SIZE + 8];
} group_name;
group_name name_of(const group *cases);

#endif
