/* For matmul, linear and conv in f32, with w in f16 or bf16:
 *
 *     op(x, view(cast(w, f32)), ...)  ->  op(x, view(w), ...)
 *
 * The view is any chain of reshapes and transposes. So weights stay 16-bit in memory. */
#include <string.h>

#include "rewrite.h"

enum { W = 1 };

/* Applies to `new_source` the chain of views that leads from `source` to `view`. */
static node *rebuild_views(trace *tracer, const node *view, const node *source, node *new_source) {
    if (view == source)
        return new_source;
    return reapply_view(tracer, view, rebuild_views(tracer, view->operands[0], source, new_source));
}

static bool is_cast_from_16_bits(const node *x) {
    return is_call(x, "cast") && (x->operands[0]->dtype == TN_F16 || x->operands[0]->dtype == TN_BF16);
}

bool fuse_weight_cast(trace *tracer, node *root) {
    bool has_weights = is_call(root, "matmul") || is_call(root, "linear") || is_call(root, "conv");
    if (!has_weights || root->dtype != TN_F32)
        return false;

    const node *cast = root->operands[W];
    while (cast->kind == RESHAPE || cast->kind == TRANSPOSE)
        cast = cast->operands[0];
    if (!is_cast_from_16_bits(cast))
        return false;

    node *inputs[TN_MAX_INPUT_FIELDS];
    memcpy(inputs, root->operands, (size_t)root->operand_count * sizeof(node *));
    inputs[W] = rebuild_views(tracer, root->operands[W], cast, cast->operands[0]);
    node *fused = call(tracer, root->call.op, (node_list){inputs, root->operand_count});
    return try_replace(tracer, root, fused, cast);
}
