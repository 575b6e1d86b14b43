/* What follows the sums of linear and conv. oneDNN's own activations lose NaN, and its gelu is outside the
 * bound, so these are ours. Strides are in bytes. */
#ifndef CPU_ONEDNN_ENDING_H
#define CPU_ONEDNN_ENDING_H

#include <stdint.h>

void add_floats(float *sums, const char *terms, int64_t stride, int64_t count);
void activate_floats(float *values, int64_t activation, int64_t count);
void copy_floats(void *target, int64_t target_stride, const void *source, int64_t source_stride,
                 int64_t count);

#endif
