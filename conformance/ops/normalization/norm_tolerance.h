/* The tolerance of layer_normalization and rms_normalization. */
#ifndef CONFORMANCE_OPS_NORMALIZATION_NORM_TOLERANCE_H
#define CONFORMANCE_OPS_NORMALIZATION_NORM_TOLERANCE_H

#include "conformance/suite/op_check.h"

enum { NORM_X, NORM_SCALE, NORM_BIAS, NORM_RESIDUAL };
enum { NORM_Y, NORM_MEAN, NORM_INV_STD_DEV, NORM_SUM };
enum { RMS_RESIDUAL = 2, RMS_SUM = 1 }; /* rms_normalization has no bias, and no statistics. */

/* For any of the outputs. */
bool compare_norm_output(const case_result *result, int output);
bool compare_norm(const case_result *result);

#endif
