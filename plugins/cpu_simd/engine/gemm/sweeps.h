/* The microkernels of gemv_row_major.c. Each sweeps over some k, for all the columns of a few rows. */
#ifndef CPU_SIMD_GEMM_SWEEPS_H
#define CPU_SIMD_GEMM_SWEEPS_H

#include "kernel.h"

enum { GEMV_MR = 3, PREFETCH_K = 16 };

typedef struct sweep_args {
    const char *a;
    int64_t a_stride;
    b_view b;
    int64_t nc, kc;
    row_view resumed; /* The accumulators to start from. Its data is NULL to start from zero. */
    row_view c;
    bool accumulates;
    bool prefetches; /* B, PREFETCH_K ahead. The hardware prefetcher stops at each small page. */
} sweep_args;

/* Indexed by mr - 1. */
typedef struct sweep_microkernels {
    void (*by_rows[GEMV_MR])(const sweep_args *args);
} sweep_microkernels;

#endif
