/* The rules of fusing, and what they share. Each says whether it has replaced `root`, which is a call. */
#ifndef GRAPH_PASSES_RULES_H
#define GRAPH_PASSES_RULES_H

#include "graph/ir/calls.h"
#include "graph/ir/known.h"
#include "graph/ir/views.h"

/* The operands of `where`. */
enum { CONDITION, IF_TRUE, IF_FALSE };

bool fuse_gelu(trace *tracer, term *root);
bool fuse_norm(trace *tracer, term *root);
bool fuse_norm_residual(trace *tracer, term *root);
bool fuse_atan2(trace *tracer, term *root);
bool fuse_softmax(trace *tracer, term *root);
bool fuse_attention(trace *tracer, term *root);
bool fuse_attention_scale(trace *tracer, term *root);
bool fuse_integer_scales(trace *tracer, term *root);
bool fuse_dequantized_factors(trace *tracer, term *root);
bool fuse_addend(trace *tracer, term *root);
bool fuse_activation(trace *tracer, term *root);
bool fuse_weight_cast(trace *tracer, term *root);

/* Makes `root` a reshape of the new call `fused`. It declines if `absorbed` would still be needed, so that no
 * work is done twice, and if any call that it replaces would have gone to a higher-ranked backend. */
bool replace_with(trace *tracer, term *root, term *fused, const term *absorbed);

/* The same without those two conditions. */
void replace_anyway(term *root, term *fused);

/* The relative error that a model's constant may have, near a call. */
double constant_tolerance(const term *called);

/* Whether a term is another of the same shape, multiplied or divided by a known number. */
bool is_scaled(trace *tracer, const term *tested, term **unscaled, double *factor);

bool is_number(trace *tracer, const term *tested, double number);

/* For a call of `op` with this known number as either operand, the other one. Otherwise NULL. */
term *beside_number(trace *tracer, const term *tested, const char *op, double number);

/* Whether a term has one element for each of a product's columns, and `root` still has those as its last
 * axis. */
bool is_row_for(const term *tested, const term *product, const term *root);

#endif
