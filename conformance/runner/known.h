/* A vendor's file of known failures: a shell pattern on each line, matched against "op.dtype/label". */
#ifndef CONFORMANCE_RUNNER_KNOWN_H
#define CONFORMANCE_RUNNER_KNOWN_H

#include "conformance/io/program.h"

enum { MAX_KNOWN = 1024, PATTERN_SIZE = 192 };

typedef struct known_failure {
    char pattern[PATTERN_SIZE];
    int line;
    int64_t passed, failed; /* Of the cases that it matches, for the current backend. */
} known_failure;

typedef struct known_failures {
    const char *path;
    int count;
    known_failure entries[MAX_KNOWN];
} known_failures;

int known_read(known_failures *known, const char *path);

/* Counts a result under every pattern that matches its name, and returns whether any pattern matched. */
bool known_note(known_failures *known, const char *name, bool failed);

#endif
