/* What quantize_linear and dequantize_linear share. */
#ifndef CORE_OPS_QUANTIZATION_SCALES_H
#define CORE_OPS_QUANTIZATION_SCALES_H

#include "ops/op.h"

enum { QUANTIZE_AXIS, QUANTIZE_BLOCK_SIZE, QUANTIZE_OUTPUT_DTYPE };

#define SCALE_ATTRS                                                                                          \
    TN_FIELD(.name = "axis", DEFAULT(TN_VALUE_I64, i, 1),                                                    \
             .summary = "the one that a vector of scales runs along"),                                       \
        TN_FIELD(.name = "block_size", DEFAULT(TN_VALUE_I64, i, 0),                                          \
                 .summary = "only 0: blocked quantisation is not supported")

/* Checks the scale and the zero point against x, and gives the output x's shape and the dtype `result`. */
tn_status resolve_scales(tn_resolution *call, tn_dtype result);

#endif
