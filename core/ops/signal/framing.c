#include "framing.h"

#include <inttypes.h>

const tn_field hop_field = {.size = sizeof(tn_field),
                            .name = "hop_length",
                            .type = TN_VALUE_I64,
                            .summary = "samples from one frame to the next"};
const tn_field axis_field = {.size = sizeof(tn_field),
                             .name = "axis",
                             DEFAULT(TN_VALUE_I64, i, -1),
                             .summary = "the signal's axis: 0 or -1"};

tn_status check_hop_and_axis(int64_t hop, int64_t axis) {
    if (hop < 1)
        return invalid("hop_length is %" PRId64 "; it must be at least 1", hop);
    if (axis != 0 && axis != -1)
        return invalid("axis is %" PRId64 "; it must be 0 or -1", axis);
    return TN_OK;
}

void set_frame_params(tn_resolution *call, int64_t frame_length, int64_t hop, int64_t axis) {
    call->params[TN_FRAME_LENGTH] = tn_i64(frame_length);
    call->params[TN_FRAME_HOP] = tn_i64(hop);
    call->params[TN_FRAME_AXIS] = tn_i64(axis);
}
