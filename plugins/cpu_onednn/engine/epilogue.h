/* The steps of the epilogues of linear and conv, on rows of floats. oneDNN's post-ops are not used: its
 * activations lose NaN, and its gelu is outside Tenon's bound. Strides are in bytes. */
#ifndef CPU_ONEDNN_EPILOGUE_H
#define CPU_ONEDNN_EPILOGUE_H

#include <stdint.h>

void add_floats(float *acc, const char *terms, int64_t stride, int64_t count);
void activate_floats(float *values, int64_t activation, int64_t count);
void copy_floats(void *target, int64_t target_stride, const void *source, int64_t source_stride,
                 int64_t count);

#endif
