/* Running one backend through its cases, and shrinking the failures. */
#ifndef CONFORM_CAMPAIGN_H
#define CONFORM_CAMPAIGN_H

#include "known.h"
#include "results.h"

enum { MAX_SHRINKS = 96 };

/* A generated case, and the steps that shrink it. It is written "NUMBER.STEP.STEP". */
typedef struct case_path {
    uint32_t number;
    int length;
    uint8_t steps[MAX_SHRINKS];
} case_path;

typedef struct campaign {
    uint64_t seed;
    bool full, fail_fast;
    bool filters_ops, filters_dtypes, ops[MAX_OPS], dtypes[MAX_DTYPES];
    bool replays;
    case_path replayed;
    double seconds;
    int jobs;
    const char *labels; /* "a,b", or NULL for all. */
    const char *save;   /* A folder, or NULL. */
    known_failures known;
} campaign;

/* `to` has its target, and whether that is required. */
void campaign_run(campaign *how, backend_results *to);

#endif
