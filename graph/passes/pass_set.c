#include "pass_set.h"

#include <stdio.h>
#include <string.h>

static const char *const pass_names[PASS_COUNT] = {
    [PASS_ATAN2] = "atan2",
    [PASS_GELU] = "gelu",
    [PASS_NORM] = "norm",
    [PASS_SOFTMAX] = "softmax",
    [PASS_ATTENTION] = "attention",
    [PASS_ATTENTION_SCALE] = "attention_scale",
    [PASS_INTEGER_SCALES] = "integer_scales",
    [PASS_QDQ_MATMUL] = "qdq_matmul",
    [PASS_ADDEND] = "addend",
    [PASS_ACTIVATION] = "activation",
    [PASS_NORM_RESIDUAL] = "norm_residual",
    [PASS_WEIGHT_CAST] = "weight_cast",
    [PASS_LAYOUT] = "layout",
};

static pass_id pass_named(const char *name, size_t length) {
    for (pass_id pass = 0; pass < PASS_COUNT; pass++)
        if (strlen(pass_names[pass]) == length && strncmp(pass_names[pass], name, length) == 0)
            return pass;

    char choices[MESSAGE_SIZE];
    size_t end = 0;
    for (pass_id pass = 0; pass < PASS_COUNT; pass++)
        end +=
            (size_t)snprintf(choices + end, sizeof choices - end, "%s%s", end ? ", " : "", pass_names[pass]);
    invalid("there is no pass '%.*s'; the passes are %s", (int)length, name, choices);
}

pass_set parse_passes(const char *names) {
    static const char separators[] = ", ";
    pass_set passes = 0;
    for (names += strspn(names, separators); *names; names += strspn(names, separators)) {
        size_t length = strcspn(names, separators);
        passes |= 1U << pass_named(names, length);
        names += length;
    }
    return passes;
}
