#include "blas.h"

#include <cublas_v2.h>

#include "library.cuh"

namespace {

// The header overloads this function's name, so its type is spelled out.
using gemm_function = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                         const void *, const void *, cudaDataType, int, long long,
                                         const void *, cudaDataType, int, long long, const void *, void *,
                                         cudaDataType, int, long long, int, cublasComputeType_t,
                                         cublasGemmAlgo_t);
static_assert(sizeof(static_cast<gemm_function>(&::cublasGemmStridedBatchedEx)) > 0);

struct blas_library : shared_library {
    blas_library() : shared_library("libcublas.so." TEXT(CUBLAS_VER_MAJOR)) {
    }
    IMPORT(cublasCreate);
    IMPORT(cublasDestroy);
    IMPORT(cublasSetStream);
    IMPORT(cublasSetWorkspace);
    IMPORT(cublasSetMathMode);
    IMPORT_AS(gemm_function, cublasGemmStridedBatchedEx);
};

const blas_library &blas() {
    static const blas_library loaded;
    return loaded;
}

#define BLAS(call, function, ...)                                                                            \
    check_library(call, blas().function(__VA_ARGS__), CUBLAS_STATUS_ALLOC_FAILED, #function)

struct blas_handle : handle_pool::handle {
    cublasHandle_t library = nullptr;

    tn_status create(const tn_call *call) {
        TRY(BLAS(call, cublasCreate, &library));
        return BLAS(call, cublasSetMathMode, library, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    }

    ~blas_handle() override {
        if (library)
            blas().cublasDestroy(library);
    }
};

template <class Action>
tn_status with_blas(const tn_call *call, Action action) {
    return with_handle<blas_handle>(call, blas(), state_of(call->instance, call->device.index).blas, action);
}

// cuBLAS gives alpha left right + beta result, and reads both numbers in the type that it computes in.
struct gemm_types {
    cudaDataType factors, result;
    cublasComputeType_t compute;
    const void *alpha, *beta;
};

template <class Number>
gemm_types plain_product(cudaDataType factors, cudaDataType result, cublasComputeType_t compute) {
    static const Number one = 1;
    static const Number zero = 0;
    return {.factors = factors, .result = result, .compute = compute, .alpha = &one, .beta = &zero};
}

// The pedantic type rules out TF32, whatever the environment says. For f64 it would rule out tensor cores
// too, which are exact there.
gemm_types types_for(tn_dtype dtype) {
    switch (dtype) {
    case TN_I8:
        return plain_product<int32_t>(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    case TN_F64:
        return plain_product<double>(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F);
    case TN_F32:
        return plain_product<float>(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC);
    case TN_F16:
        return plain_product<float>(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F);
    default:
        return plain_product<float>(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
    }
}

cublasOperation_t operation_on(const gemm_operand &operand) {
    return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

bool continues_columns(const gemm_operand &operand, int64_t columns) {
    return !operand.transposed && operand.batch_stride == columns * operand.pitch;
}

// A batch that shares its left factor may be one wide product, as a layer's is.
void join_batch(gemm_problem *problem) {
    int64_t columns = int64_t{problem->n} * problem->count;
    if (problem->left.batch_stride == 0 && columns <= INT32_MAX &&
        continues_columns(problem->right, problem->n) && continues_columns(problem->result, problem->n)) {
        problem->n = static_cast<int>(columns);
        problem->count = 1;
    }
}

} // namespace

tn_status gemm_load(const tn_call *call) {
    return with_blas(call, [](const blas_handle &) { return tn_status{TN_OK}; });
}

tn_status gemm_enqueue(const tn_call *call, gemm_problem problem) {
    join_batch(&problem);
    gemm_types types = types_for(problem.dtype);
    if (problem.has_f32_result)
        types.result = CUDA_R_32F;
    const gemm_operand &left = problem.left;
    const gemm_operand &right = problem.right;
    const gemm_operand &result = problem.result;
    return with_blas(call, [&](const blas_handle &handle) {
        // In this order, since setting the stream takes the workspace away.
        TRY(BLAS(call, cublasSetStream, handle.library, stream_of(call)));
        TRY(BLAS(call, cublasSetWorkspace, handle.library, problem.workspace,
                 static_cast<size_t>(problem.workspace_bytes)));
        return BLAS(call, cublasGemmStridedBatchedEx, handle.library, operation_on(left), operation_on(right),
                    problem.m, problem.n, problem.k, types.alpha, left.data, types.factors, left.pitch,
                    left.batch_stride, right.data, types.factors, right.pitch, right.batch_stride, types.beta,
                    result.data, types.result, result.pitch, result.batch_stride, problem.count,
                    types.compute, CUBLAS_GEMM_DEFAULT);
    });
}
