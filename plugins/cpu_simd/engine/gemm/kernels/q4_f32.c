#define KERNEL_NAME PER_ISA(gemm_q4_f32)
enum { BITS = 4 };
#include "blocked_f32.h"
