#include "blas.h"

#include <cublasLt.h>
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

    // libcublas brings cuBLASLt along. The `_internal` functions are what its header's inline Init functions
    // call.
    IMPORT(cublasLtMatmulDescInit_internal);
    IMPORT(cublasLtMatmulDescSetAttribute);
    IMPORT(cublasLtMatrixLayoutInit_internal);
    IMPORT(cublasLtMatmulPreferenceInit_internal);
    IMPORT(cublasLtMatmulPreferenceSetAttribute);
    IMPORT(cublasLtMatmulAlgoGetHeuristic);
    IMPORT(cublasLtMatmul);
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
gemm_types unscaled_gemm(cudaDataType factors, cudaDataType result, cublasComputeType_t compute) {
    static const Number one = 1;
    static const Number zero = 0;
    return {.factors = factors, .result = result, .compute = compute, .alpha = &one, .beta = &zero};
}

// The pedantic type rules out TF32, whatever the environment says. For f64 it would rule out tensor cores
// too, which are exact there.
gemm_types types_for(tn_dtype dtype) {
    switch (dtype) {
    case TN_I8:
        return unscaled_gemm<int32_t>(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    case TN_F64:
        return unscaled_gemm<double>(CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F);
    case TN_F32:
        return unscaled_gemm<float>(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC);
    case TN_F16:
        return unscaled_gemm<float>(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F);
    default:
        return unscaled_gemm<float>(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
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

// What cuBLASLt's fast kernels need of every address.
constexpr uint32_t LT_ALIGNMENT = 16;

// A problem of one matrix, in cuBLASLt's descriptors.
struct lt_problem {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t left, right, result;
    cublasLtMatmulPreferenceOpaque_t preference;
};

tn_status describe_matrix(const tn_call *call, const gemm_operand &operand, cudaDataType type, int rows,
                          int columns, cublasLtMatrixLayoutOpaque_t *matrix) {
    if (operand.transposed)
        std::swap(rows, columns);
    return BLAS(call, cublasLtMatrixLayoutInit_internal, matrix, sizeof *matrix, type,
                static_cast<uint64_t>(rows), static_cast<uint64_t>(columns), operand.pitch);
}

tn_status describe_operation(const tn_call *call, const gemm_problem &problem, const gemm_types &types,
                             const void *bias, cublasLtMatmulDescOpaque_t *operation) {
    auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
        return BLAS(call, cublasLtMatmulDescSetAttribute, operation, attribute, &value, sizeof value);
    };
    TRY(BLAS(call, cublasLtMatmulDescInit_internal, operation, sizeof *operation, types.compute, CUDA_R_32F));
    TRY(set(CUBLASLT_MATMUL_DESC_TRANSA, operation_on(problem.left)));
    TRY(set(CUBLASLT_MATMUL_DESC_TRANSB, operation_on(problem.right)));
    TRY(set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS));
    return set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
}

tn_status describe_preference(const tn_call *call, const gemm_problem &problem,
                              cublasLtMatmulPreferenceOpaque_t *preference) {
    auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
        return BLAS(call, cublasLtMatmulPreferenceSetAttribute, preference, attribute, &value, sizeof value);
    };
    TRY(BLAS(call, cublasLtMatmulPreferenceInit_internal, preference, sizeof *preference));
    for (auto alignment :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
        TRY(set(alignment, LT_ALIGNMENT));

    // The partial sums of a split-k kernel must not be rounded to 16 bits.
    TRY(set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
    return set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, static_cast<uint64_t>(problem.workspace_bytes));
}

tn_status describe_for_lt(const tn_call *call, const gemm_problem &problem, const gemm_types &types,
                          const void *bias, lt_problem *described) {
    TRY(describe_operation(call, problem, types, bias, &described->operation));
    TRY(describe_matrix(call, problem.left, types.factors, problem.m, problem.k, &described->left));
    TRY(describe_matrix(call, problem.right, types.factors, problem.k, problem.n, &described->right));
    TRY(describe_matrix(call, problem.result, types.result, problem.m, problem.n, &described->result));
    return describe_preference(call, problem, &described->preference);
}

bool suits_lt(const gemm_problem &problem, const void *bias) {
    uintptr_t addresses = reinterpret_cast<uintptr_t>(bias);
    for (const gemm_operand &operand : {problem.left, problem.right, problem.result})
        addresses |= reinterpret_cast<uintptr_t>(operand.data);

    // For f64, the kernels with a bias are much slower than a gemm and another pass.
    return problem.dtype != TN_F64 && problem.count == 1 && addresses % LT_ALIGNMENT == 0;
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

tn_status gemm_enqueue_with_bias(const tn_call *call, gemm_problem problem, const void *bias,
                                 bool *is_enqueued) {
    join_batch(&problem);
    *is_enqueued = false;
    if (!suits_lt(problem, bias))
        return TN_OK;

    const gemm_types types = types_for(problem.dtype);
    return with_blas(call, [&](const blas_handle &handle) -> tn_status {
        lt_problem lt;
        TRY(describe_for_lt(call, problem, types, bias, &lt));

        // A cuBLAS handle may serve as cuBLASLt's.
        auto lt_handle = reinterpret_cast<cublasLtHandle_t>(handle.library);
        cublasLtMatmulHeuristicResult_t best;
        int found = 0;
        cublasStatus_t searched =
            blas().cublasLtMatmulAlgoGetHeuristic(lt_handle, &lt.operation, &lt.left, &lt.right, &lt.result,
                                                  &lt.result, &lt.preference, 1, &best, &found);
        if (searched != CUBLAS_STATUS_SUCCESS || found == 0)
            return TN_OK;

        *is_enqueued = true;
        return BLAS(call, cublasLtMatmul, lt_handle, &lt.operation, types.alpha, problem.left.data, &lt.left,
                    problem.right.data, &lt.right, types.beta, problem.result.data, &lt.result,
                    problem.result.data, &lt.result, &best.algo, problem.workspace,
                    static_cast<size_t>(problem.workspace_bytes), stream_of(call));
    });
}
