/* quantize_linear and dequantize_linear with blocks, or with values of 4 bits. */
#ifndef CPU_SIMD_QUANTIZE_BLOCKS_H
#define CPU_SIMD_QUANTIZE_BLOCKS_H

#include "../../engine/simd.h"

static inline bool has_blocks_or_nibbles(const tn_call *call) {
    return call->params[TN_QUANTIZE_BLOCK_SIZE].i > 0 || call->params[TN_QUANTIZE_BITS].i == 4;
}

/* It needs no plan. */
#define run_with_blocks PER_ISA(quantize_run_with_blocks)
void run_with_blocks(const tn_call *call);

#endif
