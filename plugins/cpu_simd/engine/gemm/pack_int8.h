/* The packers of the int8 kernels. Those multiply u8 by i8, so packing adds 128 to an i8 A, and takes 128
 * from a u8 B. The caller makes up for that through the zero points. */
#ifndef CPU_SIMD_GEMM_PACK_INT8_H
#define CPU_SIMD_GEMM_PACK_INT8_H

#include "pack.h"

enum { INT8_KR = 4 };

/* Both pad the row with zeros to whole vectors. pack_pair_row gives the 16-bit integers of int8_pmaddwd.c. */
#define pack_byte_row PER_ISA(pack_byte_row)
void pack_byte_row(char *target, const char *source, tn_dtype dtype, int64_t depth);
#define pack_pair_row PER_ISA(pack_pair_row)
void pack_pair_row(char *target, const char *source, tn_dtype dtype, int64_t depth);

#define pack_int8_row_major PER_ISA(pack_int8_row_major)
void pack_int8_row_major(const gemm_operand *b, b_view panels);
#define pack_int8_panel PER_ISA(pack_int8_panel)
void pack_int8_panel(const gemm_operand *b, char *panel, int64_t k_stride);
#define unpack_int8_panel PER_ISA(unpack_int8_panel)
void unpack_int8_panel(const gemm_operand *b, const char *panel, int64_t k_stride);

#endif
