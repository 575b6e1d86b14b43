#include <string.h>

#include "framing.h"
#include "ops/resolve.h"

enum { FRAME_LENGTH, HOP_LENGTH, AXIS };

static tn_status resolve(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    int64_t length = call->attrs[FRAME_LENGTH].i, hop = call->attrs[HOP_LENGTH].i, axis = call->attrs[AXIS].i;
    if (x->rank == 0)
        return invalid("x has rank 0; it needs an axis to cut into frames");
    if (x->rank == MAX_RANK)
        return invalid("x has rank %d, so y would pass the rank limit of %d", x->rank, MAX_RANK);
    if (length < 1)
        return invalid("frame_length is %" PRId64 "; it must be at least 1", length);
    TRY(check_hop_and_axis(hop, axis));
    int64_t samples = x->shape[axis == 0 ? 0 : x->rank - 1];
    if (length > samples)
        return invalid("frame_length is %" PRId64 ", but the signal has only %" PRId64
                       " samples (axis %" PRId64 " of %s)",
                       length, samples, axis, SHAPE_OF(x));

    int64_t frames = 1 + (samples - length) / hop;
    tn_output_shape *y = output_like(call, x->dtype, x);
    y->rank++;
    if (axis == 0) {
        memcpy(y->shape + 1, x->shape, (size_t)x->rank * sizeof *x->shape);
        y->shape[0] = frames;
        y->shape[1] = length;
    } else {
        y->shape[x->rank - 1] = length;
        y->shape[x->rank] = frames;
    }
    /* With one frame the hop addresses nothing, and a huge one would overflow a kernel's strides. */
    set_frame_params(call, length, frames == 1 ? length : hop, axis);
    return TN_OK;
}

const op_type op_frame = {
    .schema =
        SCHEMA(.name = "frame", .summary = "Cuts a signal into overlapping frames", .dtypes = every_dtype,
               .inputs =
                   TN_FIELDS(TN_FIELD(.name = "x", .summary = "[..., N] for axis -1, [N, ...] for axis 0")),
               .outputs = TN_FIELDS(
                   TN_FIELD(.name = "y", .summary = "[..., L, F] for axis -1, [F, L, ...] for axis 0")),
               .attrs = TN_FIELDS(
                   TN_FIELD(.name = "frame_length", .type = TN_VALUE_I64, .summary = "samples in a frame, L"),
                   &hop_field, &axis_field)),
    .param_count = 3,
    .resolve = resolve,
};
