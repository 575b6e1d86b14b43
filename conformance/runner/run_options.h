/* What the user asked `tenon conform` to run. */
#ifndef CONFORMANCE_RUNNER_RUN_OPTIONS_H
#define CONFORMANCE_RUNNER_RUN_OPTIONS_H

#include "conformance/io/text_file.h"
#include "conformance/workers/protocol.h"
#include "known.h"

enum { MAX_SHRINKS = 96 };

/* A generated case, and the steps that shrink it. It is written "NUMBER.STEP.STEP". */
typedef struct case_path {
    uint32_t number;
    int length;
    uint8_t steps[MAX_SHRINKS];
} case_path;

/* The case of --after. It is written "OP.DTYPE/NUMBER". */
typedef struct earlier_case {
    const char *op; /* NULL if there is none. */
    tn_dtype dtype;
    uint32_t number;
} earlier_case;

typedef struct run_options {
    uint64_t seed;
    bool full, fail_fast;
    depth depth; /* 0 leaves it to the backend's claims. */
    char **ops;  /* With none, every operator is tested. */
    int op_count;
    tn_dtype dtypes[MAX_DTYPES + 1]; /* With none, every dtype is tested. The list ends with 0. */
    bool replays;
    case_path replayed;
    earlier_case after;
    double seconds;
    int jobs;
    const char *labels;          /* "a,b", or NULL for all. */
    const char *unwanted_labels; /* The same, from --without. NULL for none. */
    const char *save;            /* A folder, or NULL. */
    known_failures known;
    text_file calls; /* Its path is NULL unless a call list replaces the suite. */
} run_options;

#endif
