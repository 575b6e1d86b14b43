#include "fuse.h"

#include "graph/ir/records.h"
#include "rewrite.h"

typedef bool fusion_pass(trace *tracer, node *root);

/* Tries a NULL-terminated list of passes on one node, until a pass replaces the node. */
static void apply_first(trace *tracer, node *root, fusion_pass *const *passes) {
    if (root->use_count == 0 || root->kind != CALL || root->call.output_count > 1 || node_numel(root) == 0)
        return;

    set_failure_subject(root->origin->subject);
    tracer->insert_before = root;
    tracer->origin = root->origin;
    while (*passes && !(*passes)(tracer, root))
        passes++;
}

void fuse(trace *tracer) {
    static fusion_pass *const patterns[] = {
        fuse_atan2, fuse_gelu, fuse_norm, fuse_softmax, fuse_attention, fuse_attention_scale, NULL};
    static fusion_pass *const epilogues[] = {fuse_integer_scales, fuse_qdq_matmul,    fuse_addend,
                                             fuse_activation,     fuse_norm_residual, NULL};

    /* A fused call is never folded. */
    tracer->max_folded_numel = -1;

    /* Backwards, so that a pattern is met before any shorter one inside it. */
    for (node *root = tracer->last; root; root = root->previous)
        apply_first(tracer, root, patterns);

    /* Forwards, so that a call absorbs its bias, then its activation, then its residual. */
    for (node *root = tracer->first; root; root = root->next)
        apply_first(tracer, root, epilogues);

    /* Last, since the passes above rebuild the calls that read the weights. */
    for (node *root = tracer->first; root; root = root->next)
        apply_first(tracer, root, (fusion_pass *const[]){fuse_weight_cast, NULL});
    set_failure_subject(NULL);
}
