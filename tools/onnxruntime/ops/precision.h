/* The precision of values whose declared dtype is f16 or bf16.
 *
 * A node rounds at most once, so a node that becomes several calls computes in f32. On the host, every node
 * of an f16 model computes in f32, and its result stays f32 for the next node. ONNX Runtime does the same,
 * and is what such models were tested on. A value is rounded by a Cast, and where the value leaves its
 * partition: see f16_groups.h. */
#ifndef PROVIDER_PRECISION_H
#define PROVIDER_PRECISION_H

#include "onnx_op.h"

/* Whether a 16-bit node would round repeatedly, and so must compute in f32. */
bool needs_f32(engine *tenon, const onnx_node *candidate);

/* Whether the backends can cast both ways between f32 and `narrow`. */
bool has_casts(engine *tenon, tn_dtype narrow);

/* Such an operator does no arithmetic, so it takes its inputs in whichever precision they have. */
bool is_data_movement(const onnx_op *op);

/* Whether a claimed node passes an f16 result on without rounding. */
bool keeps_result_in_f32(engine *tenon, const onnx_node *candidate);

/* Lowers the ONNX node, with casts of its inputs and outputs as needed. */
void lower_in_precision(lowering *ctx);

/* Casts `held`, the IR node of an ONNX value, to the value's declared dtype. */
node *as_declared(trace *tracer, const onnx_value *declared, node *held);

#endif
