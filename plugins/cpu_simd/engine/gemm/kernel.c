#include "kernel.h"

const gemm_kernel *gemm_kernel_for(tn_dtype dtype) {
    switch (dtype) {
    case TN_F16:
        return &PER_ISA(gemm_f16);
    case TN_BF16:
        return &PER_ISA(gemm_bf16);
    case TN_F32:
        return &PER_ISA(gemm_f32);
    case TN_F64:
        return &PER_ISA(gemm_f64);
    case TN_I32:
        return &PER_ISA(gemm_i32);
    case TN_I64:
        return &PER_ISA(gemm_i64);
    default:
        return &PER_ISA(gemm_int8_pmaddwd);
    }
}

const gemm_kernel *fastest_gemm_kernel(UNUSED const tn_call *call, tn_dtype dtype) {
    const gemm_kernel *kernel = gemm_kernel_for(dtype);
    return IF_AVX2(is_int8(kernel) && uses_vnni(call) ? &PER_ISA(gemm_int8_vnni) : kernel, kernel);
}

const gemm_kernel *kernel_for_narrow_weights(const gemm_kernel *usual) {
    if (usual == &PER_ISA(gemm_f32))
        return &PER_ISA(gemm_bf16);
    return IF_AVX2(usual == &PER_ISA(gemm_int8_pmaddwd) ? &PER_ISA(gemm_int8_pmaddubsw) : NULL, NULL);
}
