/* Comparing one result with the reference's result. An operator with a tolerance builds its `compare`
 * function from these. */
#ifndef CONFORMANCE_COMPARE_COMPARE_H
#define CONFORMANCE_COMPARE_COMPARE_H

#include "conformance/base/words.h"
#include "declared.h"

/* The backend with which all others are compared. */
#define REFERENCE "cpu_ref"

typedef enum outcome { PASSED, FAILED, REFUSED, SKIPPED, INVALID } outcome;

/* What a worker reports of a case. */
typedef struct verdict {
    outcome outcome;
    bool reached_backend; /* An empty call never does. */
    bool hung;
    bool wants_inputs; /* Set beforehand, to have `inputs` filled in. */
    char message[640];
    int output;        /* If `element` is set: the output that has the wrong value, */
    int64_t part;      /* and the index of that value. */
    char inputs[400];  /* The input values on which the wrong value depends. */
    char setting[200]; /* The ISA ceiling, threads and step of the run that failed. */
    char element[128], expected[96], actual[96], bound[96]; /* Empty unless a value was wrong. */

    /* The largest error of any element, divided by its bound. It is infinite where an exact value is wrong.
     */
    double worst_share;

    tn_precision declared; /* The loosest that any of the case's plans has declared. */
    bool is_meaningless;   /* It was skipped, since a vendor's reference does not take it. */
    bool needs_reduced;    /* The backend takes the case only at `precision = reduced`. */
} verdict;

/* Where a backend is called. */
typedef struct backend_ref {
    tn_context *context;
    const char *backend;
    tn_device device;
    void *streams[3]; /* Two streams that the suite has made, and then the default stream. */
} backend_ref;

/* One case with its inputs and both results. All the tensors are dense, on the host. */
typedef struct case_result {
    const tn_schema *schema;
    const tn_operator *definition; /* Of a vendor's operator. */
    const test_case *test;
    tn_tensor *inputs[TN_MAX_INPUT_FIELDS];
    tn_tensor *expected[TN_MAX_OUTPUTS], *actual[TN_MAX_OUTPUTS];
    backend_ref reference, subject; /* The subject is the backend under test. */
    tn_precision declared;          /* By the plan that gave `actual`. */
    verdict *verdict;
} case_result;

/* Both record a failure, and return false. */
TN_PRINTF(2) bool reject(const case_result *result, const char *format, ...);
bool reject_part(const case_result *result, int output, int64_t part, const char *expected, double bound,
                 const char *why);

/* Counts an error towards the verdict's worst_share. A NaN bound counts for nothing. */
void note_error(const case_result *result, double error, double bound);

/* How far an actual value is from an expected value. A NaN or an infinity on one side only is infinitely far.
 * If the plan flushes, zero and the subnormals all count as one value. */
double flushed_distance(const case_result *result, int output, double actual, double expected);

/* Whether an output has exactly the reference's bytes, so that no bound need be worked out. */
static inline bool is_identical(const case_result *result, int output) {
    return memcmp(result->actual[output]->data, result->expected[output]->data,
                  dense_bytes(result->expected[output])) == 0;
}

/* Whether two dense tensors have the same bits in one part, or a NaN each. */
bool same_part(const tn_tensor *a, const tn_tensor *b, int64_t part);

/* Requires the reference's bits, except that any NaN equals any other. With `either_zero`, -0 equals 0 too.
 */
bool compare_exact(const case_result *result, int output, bool either_zero);

/* Requires |actual - expected| <= bounds[part] for each part. A NaN bound accepts anything. */
bool compare_within(const case_result *result, int output, const double *bounds);

/* For an exact operator that adds up to `terms` values in a fixed order. If the plan flushes, a partial
 * result that is lost can move a tiny result. */
bool compare_exact_sum(const case_result *result, double terms);

/* Widens the bound of a finite value by what rounding both sides to `dtype` can add. NaN if the rounding may
 * overflow. */
double after_rounding(const case_result *result, double bound, double value, tn_dtype dtype);

/* Compares the first output with the case's known answers, if the case has any. */
bool compare_known(const case_result *result);

#endif
