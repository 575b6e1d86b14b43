/* max_pool and average_pool, on the tap microkernel of engine/window:
 *
 *   y[n][c][oh][ow] = the maximum or the mean, over kh and kw, of x[n][c][ih][iw]
 *
 * Here ih = oh stride + kh dilation - pad, and likewise iw. A mean is a sum, divided by its count of taps. */
#ifndef CPU_SIMD_POOL_POOL_H
#define CPU_SIMD_POOL_POOL_H

#include "../../engine/window/nchw.h"
#include "../../engine/window/nhwc.h"

typedef struct average_kernels {
    /* acc[i] /= count, or count lane_counts[i] if `lane_counts` is not NULL. */
    void (*divide)(char *acc, int64_t lanes, double count, const char *lane_counts);
} average_kernels;

DECLARE_PER_REAL(average_kernels, averages);

typedef struct pool_plan {
    void (*run)(const tn_call *call);
    window_shape shape;
    tap_kernel reduce;
    bool is_average;
    bool counts_pads; /* The pads count as taps of a mean. */
    union {
        nhwc_plan nhwc;
        nchw_plan nchw;
    };
    int64_t counts_offset; /* For NCHW: the count of taps across, for each column of a block. */

    /* For NHWC: a maximum is taken across into this buffer, and then down. */
    bool is_separated;
    int64_t maxima_offset;
} pool_plan;

/* Each completes a plan, and returns the size of its workspace. */
#define prepare_pool_nhwc PER_ISA(prepare_pool_nhwc)
uint64_t prepare_pool_nhwc(const tn_call *call, pool_plan *plan);
#define prepare_pool_nchw PER_ISA(prepare_pool_nchw)
uint64_t prepare_pool_nchw(const tn_call *call, pool_plan *plan);

#endif
