#define KERNEL_NAME PER_ISA(gemm_q8_pmaddubsw)
enum { BITS = 8, USES_VNNI = 0 };
#include "blocked_int8.h"
