/* Exact int8 products with pmaddubsw, which saturates on two neighbouring weights whose sum is beyond 128.
 * Few pairs of trained weights are, and none that a quantiser has kept to 7 bits. So the second weight of
 * such a pair is taken out of the panels, and multiplied afterwards in a vector of its own: a spill. */
#ifndef CPU_SIMD_GEMM_SPILLS_H
#define CPU_SIMD_GEMM_SPILLS_H

#include "weights.h"

/* Sets the format's max_spills, and returns the bytes that a matrix needs for them. */
#define make_room_for_spills PER_ISA(make_room_for_spills)
int64_t make_room_for_spills(weights_format *format);

/* For a form whose panels are packed. If all spills have room, this takes them out of the panels. Otherwise
 * it marks the form as wide. */
#define take_spills PER_ISA(take_spills)
void take_spills(const weights_format *format, char *form);

/* Of one matrix of a narrow form, from that vector of columns on. */
#define spills_from PER_ISA(spills_from)
spills spills_from(const weights_format *format, const char *matrix, int64_t vector);

/* Puts one spill back into weights that were unpacked without it. `b` starts at the spill's column and k. */
#define restore_spill PER_ISA(restore_spill)
void restore_spill(const gemm_operand *b, const char *spill);

/* The macrokernels of pmaddubsw's kernel: the usual ones, and then C += A times the block's spills. */
#define gemm_tiled_with_spills PER_ISA(gemm_tiled_with_spills)
void gemm_tiled_with_spills(const macrokernel_args *args);
#define gemv_with_spills PER_ISA(gemv_with_spills)
void gemv_with_spills(const macrokernel_args *args);

#endif
