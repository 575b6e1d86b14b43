/* Judging one result. Each operator's file under cases/ generates its cases, and may bring a judge of its
 * own. */
#ifndef CONFORM_JUDGE_H
#define CONFORM_JUDGE_H

#include "data.h"

typedef enum outcome { PASSED, FAILED, REFUSED, SKIPPED, INVALID } outcome;

/* What a worker reports of a case. */
typedef struct verdict {
    outcome outcome;
    bool reached_backend; /* An empty call never does. */
    bool hung;
    char message[640];
    char setting[64]; /* The ISA ceiling and threads of the run that failed. */
    char element[128], expected[96], actual[96], bound[96]; /* Empty unless a value was wrong. */
} verdict;

/* Where a backend is called. */
typedef struct venue {
    tn_context *context;
    const char *backend;
    tn_device device;
} venue;

/* All the tensors are dense, on the host. */
typedef struct trial {
    const test_case *of;
    tn_tensor *inputs[CASE_INPUTS];
    tn_tensor *expected[MAX_OUTPUTS], *actual[MAX_OUTPUTS];
    venue reference, subject;
    verdict *verdict;
} trial;

/* Both record a failure, and return false. */
TN_PRINTF(2) bool reject(const trial *on, const char *format, ...);
bool reject_part(const trial *on, int output, int64_t part, const char *expected, double bound,
                 const char *why);

/* The same bits as the reference, with any NaN equal to any other. */
bool judge_exact(const trial *on, int output, bool either_zero);

/* Each part of the first output within bounds[part] of the reference's. A NaN bound accepts anything. */
bool judge_within(const trial *on, const double *bounds);

bool judge_known(const trial *on);

/* Runs an operator on dense host tensors, moving them to the venue's device and back. `outputs` gets `count`
 * new dense tensors. */
tn_status call_dense(const venue *at, const char *op, tn_tensor *const inputs[CASE_INPUTS],
                     const tn_attr *attrs, uint32_t attr_count, tn_tensor **outputs, uint32_t count);

/* The first output of an operator with the case's attributes. NULL, after rejecting, if the call fails. */
tn_tensor *call_like_case(const trial *on, const venue *at, const char *op,
                          tn_tensor *const inputs[CASE_INPUTS]);

#endif
