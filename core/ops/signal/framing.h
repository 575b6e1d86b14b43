/* What frame and frame_grad share. */
#ifndef CORE_OPS_SIGNAL_FRAMING_H
#define CORE_OPS_SIGNAL_FRAMING_H

#include "ops/op.h"

extern const tn_field hop_field, axis_field;

tn_status check_hop_and_axis(int64_t hop, int64_t axis);
void set_frame_params(tn_resolution *call, int64_t frame_length, int64_t hop, int64_t axis);

#endif
