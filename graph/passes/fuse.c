#include "fuse.h"

#include "graph/ir/records.h"
#include "rules.h"

typedef bool rule(trace *tracer, term *root);

static void apply_first(trace *tracer, term *root, rule *const *rules) {
    if (root->uses == 0 || root->kind != CALL || root->call.output_count > 1 || elements_in(root) == 0)
        return;
    set_failure_subject(root->origin->subject);
    tracer->insert_before = root;
    tracer->origin = root->origin;
    while (*rules && !(*rules)(tracer, root))
        rules++;
}

void fuse(trace *tracer) {
    static rule *const patterns[] = {fuse_atan2,           fuse_gelu, fuse_norm, fuse_softmax, fuse_attention,
                                     fuse_attention_scale, NULL};
    static rule *const endings[] = {fuse_integer_scales, fuse_dequantized_factors, fuse_addend,
                                    fuse_activation,     fuse_norm_residual,       NULL};
    tracer->max_known = -1;
    /* Backwards, so that a pattern is met before any shorter one inside it. */
    for (term *root = tracer->last; root; root = root->previous)
        apply_first(tracer, root, patterns);
    /* Forwards, so that a product takes in one step after another. */
    for (term *root = tracer->first; root; root = root->next)
        apply_first(tracer, root, endings);
    for (term *root = tracer->first; root; root = root->next)
        apply_first(tracer, root, (rule *const[]){fuse_weight_cast, NULL});
    set_failure_subject(NULL);
}
