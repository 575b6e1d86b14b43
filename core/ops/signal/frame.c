/* frame and frame_grad. */
#include <inttypes.h>
#include <string.h>

#include "ops/op.h"
#include "ops/resolve.h"

static const tn_field hop_field = {.size = sizeof(tn_field),
                                   .name = "hop_length",
                                   .type = TN_VALUE_I64,
                                   .summary = "samples from one frame to the next"};
static const tn_field axis_field = {.size = sizeof(tn_field),
                                    .name = "axis",
                                    DEFAULT(TN_VALUE_I64, i, -1),
                                    .summary = "the signal's axis: 0 or -1"};

static tn_status check_hop_and_axis(int64_t hop, int64_t axis) {
    if (hop < 1)
        return invalid("hop_length is %" PRId64 "; it must be at least 1", hop);
    if (axis != 0 && axis != -1)
        return invalid("axis is %" PRId64 "; it must be 0 or -1", axis);
    return TN_OK;
}

static void set_frame_params(tn_resolution *call, int64_t frame_length, int64_t hop, int64_t axis) {
    call->params[TN_FRAME_LENGTH] = tn_i64(frame_length);
    call->params[TN_FRAME_HOP] = tn_i64(hop);
    call->params[TN_FRAME_AXIS] = tn_i64(axis);
}

enum { FRAME_LENGTH, HOP_LENGTH, AXIS };

static tn_status resolve_frame(tn_resolution *call) {
    const tn_tensor *x = call->inputs[0];
    int64_t length = call->attrs[FRAME_LENGTH].i;
    int64_t hop = call->attrs[HOP_LENGTH].i;
    int64_t axis = call->attrs[AXIS].i;
    if (x->rank == 0)
        return invalid("x has rank 0; it needs an axis to cut into frames");
    if (x->rank == TN_MAX_RANK)
        return invalid("x has rank %d, so y would pass the rank limit of %d", x->rank, TN_MAX_RANK);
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
    .schema = SCHEMA(.name = "frame", .summary = "Cuts a signal into overlapping frames",
                     .shape_rule = TN_SHAPE_FRAME, .dtypes = every_dtype,
                     .inputs = TN_FIELDS(
                         TN_FIELD(.name = "x", .summary = "[..., N] for axis -1, [N, ...] for axis 0")),
                     .outputs = TN_FIELDS(
                         TN_FIELD(.name = "y", .summary = "[..., L, F] for axis -1, [F, L, ...] for axis 0")),
                     .attrs = TN_FIELDS(TN_FIELD(.name = "frame_length", .type = TN_VALUE_I64,
                                                 .summary = "samples in a frame, L"),
                                        &hop_field, &axis_field)),
    .param_count = 3,
    .resolve = resolve_frame,
};

enum { GRAD_HOP_LENGTH, GRAD_AXIS, GRAD_LENGTH };

static tn_status resolve_frame_grad(tn_resolution *call) {
    const tn_tensor *dy = call->inputs[0];
    int64_t hop = call->attrs[GRAD_HOP_LENGTH].i;
    int64_t axis = call->attrs[GRAD_AXIS].i;
    if (dy->rank < 2)
        return invalid("dy has rank %d; it needs a frame axis and a sample axis", dy->rank);
    TRY(check_hop_and_axis(hop, axis));

    int64_t frames = dy->shape[dy->rank - 1];
    int64_t length = dy->shape[dy->rank - 2];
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

    int64_t samples = given(call->attrs[GRAD_LENGTH]) ? call->attrs[GRAD_LENGTH].i : shortest;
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
               .shape_rule = TN_SHAPE_FRAME_GRAD, .dtypes = TN_DTYPES(TN_FLOATS, TN_COMPLEXES),
               .inputs = TN_FIELDS(
                   TN_FIELD(.name = "dy", .summary = "[..., L, F] for axis -1, [F, L, ...] for axis 0")),
               .outputs = TN_FIELDS(
                   TN_FIELD(.name = "dx", .summary = "[..., length] for axis -1, [length, ...] for axis 0")),
               .attrs = TN_FIELDS(
                   &hop_field, &axis_field,
                   TN_FIELD(.name = "length", OPTIONAL(TN_VALUE_I64),
                            .summary = "samples in the signal; by default (F - 1) * hop_length + L"))),
    .param_count = 3,
    .resolve = resolve_frame_grad,
};
