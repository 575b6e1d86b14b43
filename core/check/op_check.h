/* What an operator's NAME_check.c provides: its cases, its bound and its benchmark shapes. */
#ifndef CORE_CHECK_OP_CHECK_H
#define CORE_CHECK_OP_CHECK_H

#include "dense_call.h"
#include "suite.h"

typedef struct benchmark {
    const char *dtypes; /* Those that `tenon bench` shows, such as "f32 bf16". */
    const char *call;   /* As call_text.h reads it. */
} benchmark;

typedef struct op_check {
    const char *op;
    void (*generate)(case_suite *suite);

    /* Optional. The default is judge_exact on every output. */
    bool (*judge)(const case_result *result);

    /* For inputs whose filling is CUSTOM. */
    void (*fill)(const test_case *test, const tn_tensor *input, random_source *random);

    /* An attribute without which a call cannot be repeated, or NULL. */
    const char *seed_attr;

    const benchmark *benchmarks; /* It ends with a NULL call. */
    const char *tuning_call;     /* Of a middling size. `tenon tune` times it in every dtype. */
} op_check;

/* The build lists every check that is defined with this at the start of a line. */
#define OP_CHECK(name, ...) const op_check check_##name = {.op = #name, __VA_ARGS__}
#define BENCHMARKS(...) ((const benchmark[]){__VA_ARGS__, {0}})

#endif
