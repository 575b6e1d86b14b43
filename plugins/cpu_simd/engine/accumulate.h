/* Lines of accumulators, which the reductions and cumsum fold their inputs into. */
#ifndef CPU_SIMD_ACCUMULATE_H
#define CPU_SIMD_ACCUMULATE_H

#include "map.h"

enum { LINE_BYTES = 16 << 10 };

typedef struct accumulator_type {
    row_fn fold;       /* Accumulators with elements. */
    row_fn fold_two;   /* With two lines of elements at once, or NULL. */
    row_fn fold_piece; /* For float sums: its argument is the distance in bytes to the elements of a later
                          fold. */
    row_fn merge;      /* Accumulators with accumulators. */
    row_fn finish;     /* Accumulators to elements. */
    int64_t size, wide_size; /* Of an element, and of an accumulator. */
    uint64_t start;          /* The bits of an accumulator before any fold. */
    bool rounds;             /* Whether a fold can lose anything. */
} accumulator_type;

/* f16 and bf16 have f32 accumulators. */
#define sum_accumulator PER_ISA(sum_accumulator)
accumulator_type sum_accumulator(tn_dtype dtype);
#define max_accumulator PER_ISA(max_accumulator)
accumulator_type max_accumulator(tn_dtype dtype);

/* For a sum that is read at every step, and so cannot be a cascade. All floats have f64 accumulators. */
#define scan_accumulator PER_ISA(scan_accumulator)
accumulator_type scan_accumulator(tn_dtype dtype);

/* `count` accumulators are at most LINE_BYTES. Strides are in bytes. */
#define line_start PER_ISA(line_start)
void line_start(const accumulator_type *accumulator, char *line, int64_t count);
#define line_fold PER_ISA(line_fold)
void line_fold(const accumulator_type *accumulator, char *line, const char *source, int64_t stride,
               int64_t count);
#define line_store PER_ISA(line_store)
void line_store(const accumulator_type *accumulator, char *line, char *target, int64_t stride, int64_t count,
                bool streaming);

/* A float sum's error grows with the number of additions that a term passes through. So a line takes only a
 * block of folds, and blocks are added in pairs. At any length, that keeps an f32 sum within 1e-5 of the sum
 * of its terms' sizes. */
enum { BLOCK_FOLDS = 64 };

/* Set the first four fields, and zero the rest. */
typedef struct cascade {
    const accumulator_type *accumulator;
    char *line;
    int64_t count;
    char *levels; /* Of cascade_bytes. */
    int64_t folds, blocks;
} cascade;

static inline int64_t cascade_pitch(const accumulator_type *accumulator, int64_t count) {
    return divide_up(count * accumulator->wide_size, 64) * 64;
}

#define cascade_bytes PER_ISA(cascade_bytes)
int64_t cascade_bytes(const accumulator_type *accumulator, int64_t count, int64_t folds);
#define cascade_carry PER_ISA(cascade_carry)
void cascade_carry(cascade *sums);

/* Call it after each fold into the line. */
static inline void cascade_count_fold(cascade *sums) {
    if (!sums->accumulator->rounds)
        return;
    sums->folds++;
    if (sums->folds == BLOCK_FOLDS)
        cascade_carry(sums);
}

/* Leaves the whole sum in the line. */
#define cascade_finish PER_ISA(cascade_finish)
void cascade_finish(const cascade *sums);

#endif
