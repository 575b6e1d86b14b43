#include "product_cases.h"

OP_CHECK(matmul_integer, .summed_inputs = 2, .work = product_work, .generate = add_product_cases,
         .benchmarks = BENCHMARKS({"u8", "T[1024,1024] i8[1024,1024]"}),
         .tuning_call = "T[256,256] i8[256,256]");
