/* The bf16 instructions take k in pairs. For an odd k, oneDNN's kernel for unpacked factors may pair the last
 * element with itself, and multiply the copy by 0. If that element is infinite, the sum becomes NaN. */
#ifndef CPU_ONEDNN_MATMUL_ODD_TAIL_H
#define CPU_ONEDNN_MATMUL_ODD_TAIL_H

#include "matmul_tiling.h"

/* In a bf16 tile, recomputes each NaN whose row of a or column of b ends in an infinity. b must not be
 * packed. */
void fix_infinite_tails(const tn_product *axes, const output_tile *tile);

#endif
