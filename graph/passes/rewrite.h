/* The fusion passes, and the helpers that they share for matching and rewriting. */
#ifndef GRAPH_PASSES_REWRITE_H
#define GRAPH_PASSES_REWRITE_H

#include <float.h>
#include <math.h>

#include "graph/ir/calls.h"
#include "graph/ir/folding.h"
#include "graph/ir/views.h"

/* The operands of `where`. */
enum { CONDITION, IF_TRUE, IF_FALSE };

/* The operands of `attention`. */
enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, KEEP, KEY_LENGTHS };
enum { BATCH, HEADS, SEQUENCE, WIDTH };

/* Each pass tries to match its pattern with the call `root` as the last node, and returns whether it has
 * replaced `root`. */
bool fuse_gelu(trace *tracer, node *root);
bool fuse_norm(trace *tracer, node *root);
bool fuse_norm_residual(trace *tracer, node *root);
bool fuse_atan2(trace *tracer, node *root);
bool fuse_softmax(trace *tracer, node *root);
bool fuse_rotary(trace *tracer, node *root);
bool fuse_attention(trace *tracer, node *root);
bool fuse_attention_scale(trace *tracer, node *root);
bool fuse_grouped_heads(trace *tracer, node *root);
bool fuse_integer_scales(trace *tracer, node *root);
bool fuse_qdq_matmul(trace *tracer, node *root);
bool fuse_qdq_conv(trace *tracer, node *root);
bool fuse_requantization(trace *tracer, node *root);
bool fuse_blocked_matmul(trace *tracer, node *root);
bool fuse_channel_scale(trace *tracer, node *root);
bool fuse_addend(trace *tracer, node *root);
bool fuse_activation(trace *tracer, node *root);
bool fuse_multiplier(trace *tracer, node *root);
bool fuse_weight_cast(trace *tracer, node *root);
bool precompute(trace *tracer, node *root);

/* Replaces `root` by a reshape of the new call `fused`. Declines if `absorbed`, a node of the pattern or
 * NULL, would stay live and so be computed twice. Also declines if no backend takes `fused`, or if a replaced
 * call would have gone to a higher-ranked backend. */
bool try_replace(trace *tracer, node *root, node *fused, const node *absorbed);

/* As try_replace, for a `result` that is made of several new nodes: those between `before` and `root`. */
bool try_replace_with_several(trace *tracer, node *root, node *result, const node *before);

/* As try_replace, but never declines. */
void force_replace(node *root, node *fused);

/* A call's operands, with NULL up to the most that any operator has. */
typedef struct operand_array {
    node *items[TN_MAX_INPUT_FIELDS];
} operand_array;

operand_array operands_of(const node *call_node);

/* As `call`, without the absent operands at the end. */
node *call_on(trace *tracer, operation op, const operand_array *inputs);

/* The relative error with which a model may spell a constant, given the declared dtype of a call near it. */
double constant_tolerance(const node *call_node);
#define F32_CONSTANT_TOLERANCE 0x1p-18

/* Matches unscaled * factor, with a folded scalar as either factor or as the divisor, and no broadcast of
 * `unscaled`. */
bool match_scalar_multiple(const node *x, node **unscaled, double *factor);

/* As match_scalar_multiple. Exporters compute attention's scale from the width of a head, which never changes
 * but may not be known to be fixed. So a symbolic factor is specialised. */
bool match_scale(const node *x, node **unscaled, double *factor);

static inline bool is_usable_scale(double scale) {
    return fabs(scale) >= FLT_MIN && fabs(scale) <= FLT_MAX;
}

/* The attribute, or its default, for which the width of a head is specialised. */
double attention_scale(const node *attention);

/* The index of a norm's residual, or 0 for any other node. */
int32_t residual_input_of(const node *norm);

/* Whether x is a folded scalar with exactly this value. */
bool is_scalar_equal(const node *x, double number);

/* Matches op(other, number) or op(number, other), and returns `other`. Otherwise NULL. */
node *match_with_scalar(const node *x, const char *op, double number);

/* Whether x broadcasts to an image with one element for each of its channels. */
bool is_per_channel(const node *x, const node *image);

/* Whether x has one element for each column of `product`, and those columns are still the last axis of
 * `root`. */
bool is_row_for(const node *x, const node *product, const node *root);

#endif
