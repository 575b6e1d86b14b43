#include <string.h>

#include "framing.h"
#include "ops/resolve.h"

enum { HOP_LENGTH, AXIS, LENGTH };

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *dy = call->inputs[0];
    int64_t hop = call->attrs[HOP_LENGTH].i, axis = call->attrs[AXIS].i;
    if (dy->rank < 2)
        return invalid("dy has rank %d; it needs a frame axis and a sample axis", dy->rank);
    TRY(check_hop_and_axis(hop, axis));
    int64_t frames = dy->shape[dy->rank - 1], length = dy->shape[dy->rank - 2];
    if (axis == 0) {
        frames = dy->shape[0];
        length = dy->shape[1];
    }
    if (frames == 0)
        return invalid("dy is %s, which has no frames", SHAPE_OF(dy));
    if (length == 0)
        return invalid("dy is %s, which has empty frames", SHAPE_OF(dy));
    int64_t shortest;
    if (__builtin_mul_overflow(frames - 1, hop, &shortest) ||
        __builtin_add_overflow(shortest, length, &shortest))
        return invalid("%" PRId64 " frames with hop_length %" PRId64 " overflow 63 bits", frames, hop);
    int64_t samples = given(call->attrs[LENGTH]) ? call->attrs[LENGTH].i : shortest;
    if (samples < shortest || samples - shortest >= hop)
        return invalid("length is %" PRId64 ", but %" PRId64 " frames of %" PRId64 " with hop_length %" PRId64
                       " need a length from %" PRId64 " to %" PRIu64,
                       samples, frames, length, hop, shortest, (uint64_t)shortest + (uint64_t)hop - 1);

    tn_output_shape *dx = output_like(call, dy->dtype, dy);
    dx->rank--;
    if (axis == 0)
        memcpy(dx->shape, dy->shape + 1, (size_t)dx->rank * sizeof *dy->shape);
    dx->shape[axis == 0 ? 0 : dx->rank - 1] = samples;
    set_frame_params(call, length, frames == 1 ? samples : hop, axis);
    return TN_OK;
}

const op_type op_frame_grad = {
    .schema =
        SCHEMA(.name = "frame_grad", .summary = "The adjoint of frame: overlap-add",
               .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES),
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "dy", .summary = "[..., L, F] for axis -1, [F, L, ...] for axis 0")),
               .outputs = TN_FIELDS(
                   TN_FIELD(.name = "dx", .summary = "[..., length] for axis -1, [length, ...] for axis 0")),
               .attrs = TN_FIELDS(
                   &hop_field, &axis_field,
                   TN_FIELD(.name = "length", OPTIONAL(TN_VALUE_I64),
                            .summary = "samples in the signal; by default (F - 1) * hop_length + L"))),
    .param_count = 3,
    .resolve = resolve,
};
