/* What a run found, and the reports of it. */
#ifndef CONFORMANCE_RUNNER_RESULTS_H
#define CONFORMANCE_RUNNER_RESULTS_H

#include <time.h>

#include "conformance/workers/worker.h"
#include "run_options.h"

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
    char history[400], repeats[64], hint[160]; /* These may be empty. */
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
    int64_t reached;       /* Cases that the backend ran. */
    int64_t reduced_only;  /* Those of them that it took only at `precision = reduced`. */
    int64_t meaningless;   /* Skipped cases that a vendor's reference does not take. */
    depth depth;           /* 0 for the ABI checks and for a call list. */
    tn_precision declared; /* The loosest of any plan. */
    double worst_share;    /* As in a verdict. */
    double seconds;
    reason reasons[MAX_REASONS];
    finding *findings;
} group;

typedef struct line_list {
    char **lines;
    int count;
} line_list;

/* The list takes the line. */
void add_line(line_list *list, char *line);
void free_lines(line_list *list);

/* What has changed since a baseline. */
typedef struct comparison {
    char *baseline; /* Its file and its backend, or NULL if there is none. */
    line_list worse, better;
    bool has_other_cases; /* Some groups ran other cases than they did then. */
} comparison;

typedef struct backend_results {
    const char *target;
    target_info info;
    char sha256[65]; /* Of the plugin's file, in hex. */
    bool required;   /* If the backend is unavailable, that is a failure. */
    group *groups;
    int group_count;
    line_list waivers, unexpected_passes; /* Each starts with "FILE:LINE: PATTERN". */
    comparison comparison;
    double seconds;
} backend_results;

typedef struct results {
    const run_options *options;
    time_t started;
    line_list filters; /* The options and variables that leave cases out, as they were typed. */
    backend_results *backends;
    int backend_count;
} results;

counts backend_counts(const backend_results *tested);

/* Whether valid cases were skipped, as on a device that has no room for them. */
bool has_unchecked_cases(const backend_results *tested);

/* A backend passes only if it ran cases and none failed. The passes are in rising order of their caveats. */
typedef enum run_status {
    PLAIN_PASS,
    PARTIAL_PASS,
    WAIVED_PASS,
    PARTIAL_WAIVED_PASS,
    NOTHING_RAN,
    REGRESSED,
    RUN_FAILED
} run_status;

static inline bool is_pass(run_status status) {
    return status < NOTHING_RAN;
}

run_status backend_status(const results *all, const backend_results *tested);

/* A backend that was not asked for, and is unavailable, does not count. */
run_status overall_status(const results *all);

/* "passed" is only for PLAIN_PASS. */
const char *status_words(run_status status);

/* The group of an operator and dtype, or NULL. */
const group *find_group(const backend_results *tested, const char *op, tn_dtype dtype);

/* Whether a group is the first of its operator. The operator's other groups follow it. */
bool starts_op(const backend_results *tested, const group *cases);

void results_free(results *all);

void report_text(FILE *stream, const results *all, const backend_results *tested);
void report_json(FILE *stream, const results *all);
void report_junit(FILE *stream, const results *all);
void report_html(FILE *stream, const results *all);
extern const struct file_kind junit_report, html_report;

typedef void (*labelled_line)(FILE *stream, const char *label, const char *text);

/* For the reports: calls `line` with each labelled line of a finding that has something to say. */
void finding_lines(FILE *stream, const finding *failed, labelled_line line);

/* As "FLUSH, operand_bits = 8", or "nothing". */
words precision_words(const tn_precision *declared);

/* The names of the flags in the JSON report. */
static const struct {
    const char *name;
    uint32_t flag;
} precision_flags[] = {
    {"flush", TN_PRECISION_FLUSH}, {"normwise", TN_PRECISION_NORMWISE}, {"mixes", TN_PRECISION_MIXES}};

/* A share of a bound, as "42%". */
words share_words(double share);

/* As "2 worse, 1 better". */
words comparison_words(const comparison *changes);

/* "clip.f32", or "abi". */
typedef struct group_name {
    char text[OP_NAME_SIZE + 8];
} group_name;
group_name name_of(const group *cases);

#endif
