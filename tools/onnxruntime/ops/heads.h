/* Between [batch, sequence, heads * width] and heads, for the operators that take either. */
#ifndef PROVIDER_HEADS_H
#define PROVIDER_HEADS_H

#include "onnx_op.h"

enum { BATCH, HEADS, SEQUENCE, WIDTH };

/* An input of rank 3 is parted into the heads that an attribute counts. Any other rank is unchanged. */
static inline node *as_heads(const lowering *ctx, node *x, const char *attribute_name) {
    if (x->shape.rank != 3)
        return x;
    int64_t heads = integer_attribute(ctx->source, attribute_name, 0);
    if (heads < 1)
        invalid("an input is %s, so %s is needed", SHAPE_TEXT(&x->shape), attribute_name);
    return heads_parted(ctx->tracer, x, fixed(heads));
}

static inline node *in_rank_of(const lowering *ctx, node *heads, const node *input) {
    return input->shape.rank == 3 ? heads_merged(ctx->tracer, heads) : heads;
}

#endif
