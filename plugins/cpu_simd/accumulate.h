/* Lines of accumulators, which the reductions and cumsum fold their inputs into. */
#ifndef CPU_SIMD_ACCUMULATE_H
#define CPU_SIMD_ACCUMULATE_H

#include "map.h"

enum { LINE_BYTES = 16 << 10 };

typedef struct accumulator {
    row_fn fold;             /* Accumulators with elements. */
    row_fn fold_two;         /* With two lines of elements at once, or NULL. */
    row_fn merge;            /* Accumulators with accumulators. */
    row_fn finish;           /* Accumulators to elements. */
    int64_t size, wide_size; /* Of an element, and of an accumulator: f16 and bf16 have f32 ones. */
    uint64_t start;
} accumulator;

#define summing PER_ISA(summing)
accumulator summing(tn_dtype dtype);
#define maximising PER_ISA(maximising)
accumulator maximising(tn_dtype dtype);

/* `count` accumulators are at most LINE_BYTES. Strides are in bytes. */
#define line_start PER_ISA(line_start)
void line_start(const accumulator *with, char *line, int64_t count);
#define line_fold PER_ISA(line_fold)
void line_fold(const accumulator *with, char *line, const char *from, int64_t stride, int64_t count);
#define line_store PER_ISA(line_store)
void line_store(const accumulator *with, char *line, char *to, int64_t stride, int64_t count, bool streaming);

#endif
