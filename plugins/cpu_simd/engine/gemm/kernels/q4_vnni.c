#define KERNEL_NAME PER_ISA(gemm_q4_vnni)
enum { BITS = 4, USES_VNNI = 1 };
#include "blocked_int8.h"
