/* The optimisation passes by name, so that a session can turn some off. */
#ifndef GRAPH_PASSES_PASS_SET_H
#define GRAPH_PASSES_PASS_SET_H

#include "graph/base/fail.h"

/* In the order in which they are tried. */
typedef enum pass_id {
    /* Composite operators from plain calls. */
    PASS_ATAN2,
    PASS_GELU,
    PASS_NORM,
    PASS_SOFTMAX,
    PASS_ROTARY,
    PASS_ATTENTION,
    PASS_ATTENTION_SCALE,
    PASS_GROUPED_HEADS,

    /* A call absorbs its neighbours. */
    PASS_INTEGER_SCALES,
    PASS_QDQ_MATMUL,
    PASS_QDQ_CONV,
    PASS_REQUANTIZATION,
    PASS_BLOCKED_MATMUL,
    PASS_CHANNEL_SCALE,
    PASS_ADDEND,
    PASS_ACTIVATION,
    PASS_MULTIPLIER,
    PASS_NORM_RESIDUAL,

    PASS_WEIGHT_CAST,
    PASS_PRECOMPUTE,

    /* In schedule/layouts.c. Without this pass, every call gets row-major operands. */
    PASS_LAYOUT,

    /* In schedule/concat.c. */
    PASS_CONCAT_IN_PLACE,

    PASS_COUNT
} pass_id;

/* A bit for each pass_id. */
typedef uint32_t pass_set;

static inline bool has_pass(pass_set passes, pass_id pass) {
    return passes >> pass & 1;
}

/* Fails for an unknown name. */
pass_id pass_named(const char *name);

#endif
