/* Row kernels that map each byte through a table of 256. */
#ifndef CPU_SIMD_BYTE_TABLE_H
#define CPU_SIMD_BYTE_TABLE_H

#include "row.h"

enum { BYTE_VALUES = 256 };

/* Indexed by a byte's bits, as unsigned. It is the row kernel's arguments. */
typedef struct byte_table {
    uint8_t results[BYTE_VALUES];
} byte_table;

/* Whether the processor can permute bytes across a whole vector, which beats even a little arithmetic. */
static inline bool has_byte_permutes(void) {
#if VECTOR_BYTES == 64
    return __builtin_cpu_supports("avx512vbmi");
#else
    return false;
#endif
}

/* Returns the fastest kernel, and rewrites the table into the form that this kernel takes. */
#define start_look_up PER_ISA(start_look_up)
row_fn start_look_up(byte_table *table);

#endif
