#define KERNEL_NAME PER_ISA(gemm_q4_pmaddubsw)
enum { BITS = 4, USES_VNNI = 0 };
#include "blocked_int8.h"
