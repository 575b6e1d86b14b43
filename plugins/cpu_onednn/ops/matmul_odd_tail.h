/* The bf16 instructions take the inner axis in pairs. For an odd length, oneDNN's kernel for unpacked factors
 * may pair the last element with itself, and multiply the copy by 0. If that element is infinite, the sum
 * becomes NaN. */
#ifndef CPU_ONEDNN_MATMUL_ODD_TAIL_H
#define CPU_ONEDNN_MATMUL_ODD_TAIL_H

#include "matmul_tiling.h"

/* Computes again each row and column of a bf16 tile whose factor ends in an infinity. b is not packed. */
void mend_infinite_tails(const tn_product *axes, const output_tile *tile);

#endif
