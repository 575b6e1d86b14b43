/* What a plan's declared precision means for the bounds. docs/precision.md has the reasons. */
#ifndef CONFORMANCE_COMPARE_DECLARED_H
#define CONFORMANCE_COMPARE_DECLARED_H

#include "conformance/data/data.h"

static inline bool flushes(const tn_precision *declared) {
    return declared->flags & TN_PRECISION_FLUSH;
}

static inline bool mixes(const tn_precision *declared) {
    return declared->flags & TN_PRECISION_MIXES;
}

/* Whether the error of a sum is bounded by norms, of its own factors or of the whole operands. */
static inline bool is_normwise(const tn_precision *declared) {
    return declared->flags & (TN_PRECISION_NORMWISE | TN_PRECISION_MIXES);
}

static inline bool is_fixed_point(const tn_precision *declared) {
    return declared->flags & TN_PRECISION_NORMWISE && declared->operand_bits > 0;
}

/* The bits to which each factor is rounded on its own, as by a conversion to bf16. 0 if the factors keep all
 * their bits, or are scaled or transformed first. Data that is exact in these bits loses nothing. */
static inline int32_t float_operand_bits(const tn_precision *declared) {
    return is_normwise(declared) ? 0 : declared->operand_bits;
}

/* The largest relative error of a factor. It is a whole last place, since hardware may truncate. */
static inline double operand_unit(const tn_precision *declared) {
    return declared->operand_bits > 0 ? ldexp(2, -declared->operand_bits) : 0;
}

/* The largest absolute error of storing a tiny value in a dtype. */
static inline double underflow_of(const tn_precision *declared, tn_dtype dtype) {
    return flushes(declared) ? subnormal_limit_of(dtype) : min_subnormal_of(dtype);
}

/* How many times a softmax over `count` terms can suffer the declared function_error: once in a term and once
 * in the sum, and again wherever an online softmax rescales that sum for a new maximum. */
static inline double softmax_function_steps(double count) {
    return 2 + log2(fmax(count / 2, 1)) / 2;
}

/* How many roundings of the working dtype the transforms of a fast algorithm may add to a sum, relative to
 * the product of the norms. Winograd's F(4x4, 3x3) needs 400 if the windows of a tile differ by a factor
 * of 8. */
enum { TRANSFORM_ROUNDINGS = 1024 };

/* How much a transform may magnify the rounding of its results to operand_bits. Two levels of Strassen need
 * 12, and F(4x4, 3x3) needs 8. */
enum { MIXING_GROWTH = 16 };

/* The loosest of each field. */
static inline tn_precision loosest_of(tn_precision a, const tn_precision *b) {
    a.flags |= b->flags;
    a.function_error = fmax(a.function_error, b->function_error);
    if (a.operand_bits == 0 || (b->operand_bits > 0 && b->operand_bits < a.operand_bits))
        a.operand_bits = b->operand_bits;
    return a;
}

static inline bool same_precision(const tn_precision *a, const tn_precision *b) {
    return a->flags == b->flags && a->operand_bits == b->operand_bits &&
           a->function_error == b->function_error;
}

static inline bool declares_nothing(const tn_precision *declared) {
    return same_precision(declared, &(tn_precision){0});
}

#endif
