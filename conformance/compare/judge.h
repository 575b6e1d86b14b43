/* Judging one result against the reference's. An operator's NAME_check.c may bring a judge of its own, which
 * is built from these. */
#ifndef CONFORMANCE_COMPARE_JUDGE_H
#define CONFORMANCE_COMPARE_JUDGE_H

#include "conformance/base/words.h"
#include "conformance/data/data.h"

/* The backend whose results the others are judged by. */
#define REFERENCE "cpu_ref"

typedef enum outcome { PASSED, FAILED, REFUSED, SKIPPED, INVALID } outcome;

/* What a worker reports of a case. */
typedef struct verdict {
    outcome outcome;
    bool reached_backend; /* An empty call never does. */
    bool hung;
    bool wants_inputs; /* Set beforehand, to have `inputs` filled in. */
    char message[640];
    int output; /* With `element`, the wrong one. */
    int64_t part;
    char inputs[400];  /* The values behind it. */
    char setting[200]; /* The ISA ceiling, threads and step of the run that failed. */
    char element[128], expected[96], actual[96], bound[96]; /* Empty unless a value was wrong. */
} verdict;

/* Where a backend is called. */
typedef struct backend_ref {
    tn_context *context;
    const char *backend;
    tn_device device;
    void *streams[3]; /* Two of the suite's own, and the default one. */
} backend_ref;

/* All the tensors are dense, on the host. */
typedef struct case_result {
    const tn_schema *schema;
    const tn_operator *definition; /* Of a vendor's operator. */
    const test_case *test;
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    tn_tensor *expected[TN_MAX_OUTPUTS], *actual[TN_MAX_OUTPUTS];
    backend_ref reference, subject;
    verdict *verdict;
} case_result;

/* Both record a failure, and return false. */
TN_PRINTF(2) bool reject(const case_result *result, const char *format, ...);
bool reject_part(const case_result *result, int output, int64_t part, const char *expected, double bound,
                 const char *why);

/* Whether an output has the reference's very bytes, so that no bound need be worked out. */
static inline bool is_identical(const case_result *result, int output) {
    return memcmp(result->actual[output]->data, result->expected[output]->data,
                  dense_bytes(result->expected[output])) == 0;
}

/* Whether two dense tensors have the same bits in one part, or a NaN each. */
bool same_part(const tn_tensor *a, const tn_tensor *b, int64_t part);

/* The same bits as the reference, with any NaN equal to any other. */
bool judge_exact(const case_result *result, int output, bool either_zero);

/* Each part of an output within bounds[part] of the reference's. A NaN bound accepts anything. */
bool judge_within(const case_result *result, int output, const double *bounds);

/* Each finite part within relative |y| + absolute of the reference's y, and any other the same. */
bool judge_close(const case_result *result, int output, double relative, double absolute);

/* A bound for a finite value, once both sides have rounded it to a dtype. NaN if that may overflow. */
double after_rounding(double bound, double value, tn_dtype dtype);

/* Against the case's known answers, if it has any. */
bool judge_known(const case_result *result);

#endif
