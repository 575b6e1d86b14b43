#include "fuse.h"

#include "graph/ir/records.h"
#include "rewrite.h"

static bool (*const fusions[])(trace *tracer, node *root) = {
    [PASS_ATAN2] = fuse_atan2,
    [PASS_GELU] = fuse_gelu,
    [PASS_NORM] = fuse_norm,
    [PASS_SOFTMAX] = fuse_softmax,
    [PASS_ROTARY] = fuse_rotary,
    [PASS_ATTENTION] = fuse_attention,
    [PASS_ATTENTION_SCALE] = fuse_attention_scale,
    [PASS_GROUPED_HEADS] = fuse_grouped_heads,
    [PASS_INTEGER_SCALES] = fuse_integer_scales,
    [PASS_QDQ_MATMUL] = fuse_qdq_matmul,
    [PASS_QDQ_CONV] = fuse_qdq_conv,
    [PASS_REQUANTIZATION] = fuse_requantization,
    [PASS_BLOCKED_MATMUL] = fuse_blocked_matmul,
    [PASS_CHANNEL_SCALE] = fuse_channel_scale,
    [PASS_ADDEND] = fuse_addend,
    [PASS_ACTIVATION] = fuse_activation,
    [PASS_MULTIPLIER] = fuse_multiplier,
    [PASS_NORM_RESIDUAL] = fuse_norm_residual,
    [PASS_WEIGHT_CAST] = fuse_weight_cast,
    [PASS_PRECOMPUTE] = precompute,
};

/* Tries the passes from `first` to `last` on one node, until a pass replaces the node. */
static void try_passes(trace *tracer, node *root, pass_id first, pass_id last, pass_set disabled) {
    bool is_plain_call = root->kind == CALL && root->call.output_count == 1;
    bool may_be_copied =
        first == PASS_PRECOMPUTE && (root->kind == CONCAT || root->kind == EXPAND || root->kind == SLICE);
    if (root->use_count == 0 || !(is_plain_call || may_be_copied) || is_empty(&root->shape))
        return;

    set_failure_subject(root->origin->subject);
    tracer->insert_before = root;
    tracer->origin = root->origin;
    for (pass_id pass = first; pass <= last; pass++)
        if (!has_pass(disabled, pass) && fusions[pass](tracer, root))
            return;
}

void fuse(trace *tracer, pass_set disabled) {
    /* A fused call is never folded. */
    tracer->folding = FOLD_NEVER;

    /* Backwards, so that a pattern is met before any shorter one inside it. */
    for (node *root = tracer->last; root; root = root->previous)
        try_passes(tracer, root, PASS_ATAN2, PASS_GROUPED_HEADS, disabled);

    /* Forwards, so that a call absorbs its bias, its activation, its multiplier and then its residual. */
    for (node *root = tracer->first; root; root = root->next)
        try_passes(tracer, root, PASS_INTEGER_SCALES, PASS_NORM_RESIDUAL, disabled);

    /* After those, since the passes above rebuild the calls that read the weights. */
    for (node *root = tracer->first; root; root = root->next)
        try_passes(tracer, root, PASS_WEIGHT_CAST, PASS_WEIGHT_CAST, disabled);

    /* Backwards, so that only the last value of an expression is kept. */
    for (node *root = tracer->last; root; root = root->previous)
        try_passes(tracer, root, PASS_PRECOMPUTE, PASS_PRECOMPUTE, disabled);
    set_failure_subject(NULL);
}
