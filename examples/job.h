/* What the example jobs share: a context, the device of the first backend in a list, and calls that allocate
 * their result there. Any error ends the program. */
#ifndef EXAMPLES_JOB_H
#define EXAMPLES_JOB_H

#include <stdio.h>
#include <stdlib.h>

#include <tenon/tenon.h>

/* `backends` is a list such as "cuda" or "cpu_simd,cpu_ref". NULL leaves the choice to the configuration. */
void job_start(const char *backends);

/* Frees every tensor made since the last call, or since the start. */
void job_release(void);
void job_end(void);

TN_PRINTF(1) _Noreturn void job_fail(const char *format, ...);

/* A command-line count from 2 to `max`. */
int64_t count_argument(const char *text, int64_t max);

tn_tensor *host_tensor(tn_dtype dtype, int32_t rank, const int64_t *shape);
#define HOST(dtype, ...)                                                                                     \
    host_tensor(dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

tn_tensor *to_device(tn_tensor *tensor);
tn_tensor *to_host(tn_tensor *tensor);

/* One number on the device. */
tn_tensor *scalar(tn_dtype dtype, double value);

enum { MAX_STEP_INPUTS = 4, MAX_STEP_ATTRS = 6 };

typedef struct step {
    const char *op;
    const tn_tensor *inputs[MAX_STEP_INPUTS];
    tn_attr attrs[MAX_STEP_ATTRS];
} step;

tn_tensor *run_step(const step *what);
#define RUN(...) run_step(&(step){__VA_ARGS__})
#define PADS(...)                                                                                            \
    { "pads", tn_list((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)) }

#endif
