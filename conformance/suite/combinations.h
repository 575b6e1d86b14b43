/* Catches a fault that needs several things at once, such as groups with a 1x1 kernel. An operator lists its
 * factors: its attributes, broadcasts, layouts, lengths and kinds of values. The cases then cover every
 * triple of their levels, whatever the seed. The seed decides only which further combinations come with them.
 */
#ifndef CONFORMANCE_SUITE_COMBINATIONS_H
#define CONFORMANCE_SUITE_COMBINATIONS_H

#include "op_check.h"

enum { MAX_FACTORS = 16, MAX_LEVELS = 128 };

typedef struct combination_space {
    /* How many levels each factor has. A level that is listed twice in its table comes twice as often. */
    size_t levels[MAX_FACTORS];

    /* Makes the case with these levels. An invalid case is dropped. */
    test_case (*make)(case_suite *suite, const int *level);

    /* The number of cases, if the triples need fewer. More cases cover more combinations of four and five. */
    int cases;

    /* Cases that cost more than this are made only to cover a pair, and may then cost 16 times as much. */
    double max_work;

    /* Sizes that are too costly to meet every triple, such as a wide image with many channels. They are
     * further levels of one factor, after those that `levels` counts. Each gets `cases` cases, which may cost
     * 16 times as much. */
    struct {
        int factor, levels, cases;
    } large;
} combination_space;

/* The primary dtype and the 8- and 16-bit dtypes of models get the triples at any depth. At the least depth,
 * the other dtypes get the pairs. */
void add_combinations(case_suite *suite, const combination_space *space);

/* Whether an f32 product may have f16 or bf16 weights. */
static inline bool takes_narrow_weights(const case_suite *suite) {
    return suite->dtype == TN_F32 && suite->kernel_version >= 2;
}

/* The broadcasts of models, for an operand that is added to a tensor or scales it. */
typedef enum broadcast_pattern {
    WHOLE_SHAPE,
    LAST_AXIS,       /* A bias: [H]. */
    LAST_TWO_AXES,   /* A table of positions: [T, H]. */
    FIRST_AND_LAST,  /* One vector for each item: [B, 1, H]. */
    ALL_BUT_LAST,    /* A row's statistic: [B, T, 1]. */
    ALL_BUT_SECOND,  /* A mask that all heads share: [B, 1, Q, K]. */
    SECOND_AXIS,     /* One value for each channel: [C, 1, 1]. */
    FIRST_TWO_AXES,  /* A gate for each channel of each image: [N, C, 1, 1]. */
    ALL_BUT_FIRST,   /* [1, ...]. */
    SECOND_AND_LAST, /* One vector for each head: [1, H, 1, K]. */
    NO_AXES
} broadcast_pattern;

shape broadcast_of(shape whole, broadcast_pattern pattern);

/* Makes an input another view of the first, which becomes dense: as it is, or with its last two axes
 * exchanged. */
void view_first_input(test_case *test, uint32_t input, bool is_transposed);

/* A bit for each of the last `count` axes. */
static inline uint32_t last_axes(shape dims, int32_t count) {
    return (1U << dims.rank) - (1U << (count < dims.rank ? dims.rank - count : 0));
}

/* These give an input one of the fillings of assorted.h. Each group spans the axes that have a bit. */
void assort(input_spec *input, uint32_t spanned_axes);
void poison(input_spec *input, uint32_t spanned_axes);

#endif
