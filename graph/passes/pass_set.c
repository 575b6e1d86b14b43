#include "pass_set.h"

#include <stdio.h>
#include <string.h>

static const char *const pass_names[PASS_COUNT] = {
    [PASS_ATAN2] = "atan2",
    [PASS_GELU] = "gelu",
    [PASS_NORM] = "norm",
    [PASS_SOFTMAX] = "softmax",
    [PASS_ROTARY] = "rotary",
    [PASS_ATTENTION] = "attention",
    [PASS_ATTENTION_SCALE] = "attention_scale",
    [PASS_GROUPED_HEADS] = "grouped_heads",
    [PASS_INTEGER_SCALES] = "integer_scales",
    [PASS_QDQ_MATMUL] = "qdq_matmul",
    [PASS_QDQ_CONV] = "qdq_conv",
    [PASS_REQUANTIZATION] = "requantization",
    [PASS_BLOCKED_MATMUL] = "blocked_matmul",
    [PASS_CHANNEL_SCALE] = "channel_scale",
    [PASS_ADDEND] = "addend",
    [PASS_ACTIVATION] = "activation",
    [PASS_MULTIPLIER] = "multiplier",
    [PASS_NORM_RESIDUAL] = "norm_residual",
    [PASS_WEIGHT_CAST] = "weight_cast",
    [PASS_PRECOMPUTE] = "precompute",
    [PASS_LAYOUT] = "layout",
    [PASS_CONCAT_IN_PLACE] = "concat_in_place",
};

pass_id pass_named(const char *name) {
    for (pass_id pass = 0; pass < PASS_COUNT; pass++)
        if (strcmp(pass_names[pass], name) == 0)
            return pass;

    char choices[MESSAGE_SIZE];
    size_t end = 0;
    for (pass_id pass = 0; pass < PASS_COUNT; pass++)
        end +=
            (size_t)snprintf(choices + end, sizeof choices - end, "%s%s", end ? ", " : "", pass_names[pass]);
    invalid("there is no pass '%s'; the passes are %s", name, choices);
}
