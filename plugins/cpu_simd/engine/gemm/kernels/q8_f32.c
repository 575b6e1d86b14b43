#define KERNEL_NAME PER_ISA(gemm_q8_f32)
enum { BITS = 8 };
#include "blocked_f32.h"
