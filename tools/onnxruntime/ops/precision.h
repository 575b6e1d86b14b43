/* The precision of values whose declared dtype is f16 or bf16.
 *
 * A node rounds at most once, so one that becomes several calls computes in f32. On the host, every node of
 * an f16 model does, and its result stays f32 for the next node. ONNX Runtime does the same, and such models
 * were tested on it. A value is rounded by a Cast, and where it leaves its partition: see f16_groups.h. */
#ifndef PROVIDER_PRECISION_H
#define PROVIDER_PRECISION_H

#include "onnx_op.h"

/* Whether a node of 16 bits cannot be computed in them. */
bool needs_f32(const engine *tenon, const node *tested);

/* Between f32 and that dtype. */
bool has_casts(const engine *tenon, tn_dtype narrow);

/* Such a node changes no value, so it can take its inputs as they come. */
bool only_moves(const onnx_op *op);

/* Whether a node of ours passes an f16 result on without rounding it. */
bool keeps_result_in_f32(const engine *tenon, const node *tested);

/* Traces the node, with casts of its inputs and outputs as needed. */
void trace_in_precision(site *at);

/* The term of a value, in its declared dtype. */
term *as_declared(trace *tracer, const value *declared, term *held);

#endif
