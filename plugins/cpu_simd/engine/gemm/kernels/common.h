/* What the templates derive from a kernel's arithmetic. README.md lists the names that they need. */
#include "../kernel.h"

enum { ACC_LANES = VECTOR_BYTES / ACC_SIZE, NR = NR_VECTORS * ACC_LANES };

/* The first fields of the descriptor. */
#define KERNEL_SIZES                                                                                         \
    .mr = MR, .nr = NR, .kr = KR, .lanes = ACC_LANES, .acc_size = ACC_SIZE, .a_unit_size = A_UNIT_SIZE,      \
    .b_unit_size = B_UNIT_SIZE, .work_per_k = 1, .max_kc = 2L * K_BLOCK

/* c = acc, or with `accumulates` c += acc, for the first `bytes` of the vector. */
ALWAYS_INLINE void store_c(char *c, vu8 acc, int64_t bytes, bool accumulates) {
    if (bytes == VECTOR_BYTES) {
        store(c, accumulates ? add_acc(load(c), acc) : acc);
        return;
    }
    store_words(c, accumulates ? add_acc(load_words(c, bytes), acc) : acc, bytes);
}
