/* What the resolve functions of Tenon's own operators share. They report an error with invalid(). */
#ifndef CORE_OPS_RESOLVE_H
#define CORE_OPS_RESOLVE_H

#include <inttypes.h>

#include "base/value.h"
#include "op.h"

/* Gives the first output a dtype and another tensor's shape, and returns that output. */
tn_output_shape *output_like(tn_resolution *call, tn_dtype dtype, const tn_tensor *like);

/* Keeps a call from the kernels of any earlier version. */
static inline void require_version(tn_resolution *call, uint32_t version) {
    if (call->version < version)
        call->version = version;
}

/* Checks that a tensor of indices or lengths is i32 or i64. An absent tensor passes. */
tn_status require_indices(const tn_tensor *tensor, const char *name);

/* More checks of an input, which an absent tensor passes. */
tn_status require_8_bits(const tn_tensor *tensor, const char *name);
tn_status require_f32(const tn_tensor *tensor, const char *name);
tn_status require_one_element(const tn_tensor *tensor, const char *name);

/* For a value_check: that each element is from 0 to `highest`. `limit` says what sets that. */
tn_status check_range(const tn_call *call, const tn_tensor *values, const char *name, int64_t highest,
                      const char *limit);

/* Appends the elements of an i32 or i64 host input to a list with room for `capacity`. */
tn_status read_integers(const tn_tensor *tensor, const char *name, int64_t *list, int32_t *count,
                        int32_t capacity);

/* Checks a tensor's dtype. An absent tensor passes. `whose` names the operand that `dtype` comes from. */
tn_status require_dtype(const tn_tensor *tensor, const char *name, tn_dtype dtype, const char *whose);

/* Reads a list from a host input, or else from an attribute. `*count` is -1 if neither is given. */
tn_status read_list(const tn_tensor *tensor, tn_value attribute, const char *name, int64_t list[TN_MAX_LIST],
                    int32_t *count);

/* Makes axes count from 0, and checks that they exist and differ. */
tn_status normalise_axes(int64_t *axes, int32_t count, const tn_tensor *tensor);

/* Broadcasts the first axes of two tensors, leaving out the last `skipped` of each. */
tn_status broadcast(const tn_tensor *a, const tn_tensor *b, int32_t skipped, tn_output_shape *result);

/* Checks that a tensor broadcasts to a shape, which does not grow. An absent tensor passes. */
tn_status require_broadcast(const tn_tensor *tensor, const char *name, const tn_output_shape *whole,
                            const char *whose);

/* require_dtype and require_broadcast, against the dtype and shape of `whole`. */
tn_status require_broadcast_like(const tn_tensor *tensor, const char *name, const tn_output_shape *whole,
                                 const char *whose);

/* Gives a param the axis of a tensor that an attribute names, counted from 0. */
tn_status resolve_axis(tn_value attribute, const tn_tensor *tensor, tn_value *param);

/* Gives a param the index of a string attribute among the choices, which end with NULL. */
tn_status resolve_choice(tn_value attribute, const char *name, const char *const *choices, tn_value *param);

/* A number rounded to the precision that a float dtype computes in: f32, or f64 for f64. */
static inline tn_value in_working_precision(tn_value number, tn_dtype dtype) {
    return tn_f64(round_to_float(number, dtype == TN_F64 ? TN_F64 : TN_F32));
}

/* ONNX names a float dtype by a number in some attributes. */
tn_status read_onnx_float_type(tn_value attribute, const char *name, tn_dtype *dtype);

/* Checks that the second input of a product has the first input's dtype. f16 or bf16 weights in an f32 call
 * pass too, and need version 2. */
tn_status resolve_weights_dtype(tn_resolution *call, const char *name, const char *first_name);

#endif
