#include "libraries.h"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <mutex>
#include <new>
#include <stdlib.h>

#include "launch.cuh"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

// A pointer to a library's function, with its name and type. Some names are macros for versioned ones.
#define IMPORT(library, name)                                                                                \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(TEXT(name)))

namespace {

constexpr int MOST_DEVICES = 64;

struct shared_library {
    void *handle;
    char problem[256] = "";

    explicit shared_library(const char *name) : handle(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
        if (!handle)
            snprintf(problem, sizeof problem, "%s", dlerror());
    }

    void *find(const char *name) {
        if (!handle)
            return nullptr;
        void *found = dlsym(handle, name);
        if (!found)
            snprintf(problem, sizeof problem, "%s", dlerror());
        return found;
    }
};

struct solver_library {
    shared_library file{"libcusolver.so." TEXT(CUSOLVER_VER_MAJOR)};
    IMPORT(file, cusolverDnCreate);
    IMPORT(file, cusolverDnDestroy);
    IMPORT(file, cusolverDnSetStream);
    IMPORT(file, cusolverDnCreateParams);
    IMPORT(file, cusolverDnDestroyParams);
    IMPORT(file, cusolverDnXgeev_bufferSize);
    IMPORT(file, cusolverDnXgeev);
};

const solver_library &solver() {
    static const solver_library loaded;
    return loaded;
}

struct blas_library {
    shared_library file{"libcublas.so." TEXT(CUBLAS_VER_MAJOR)};
    IMPORT(file, cublasCreate);
    IMPORT(file, cublasDestroy);
    IMPORT(file, cublasSetStream);
    IMPORT(file, cublasSetMathMode);

    // The header overloads this name, so its type is spelled out.
    using gemm_function = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                             int, const void *, const void *, cudaDataType, int, long long,
                                             const void *, cudaDataType, int, long long, const void *, void *,
                                             cudaDataType, int, long long, int, cublasComputeType_t,
                                             cublasGemmAlgo_t);
    static_assert(sizeof(static_cast<gemm_function>(&::cublasGemmStridedBatchedEx)) > 0);
    gemm_function cublasGemmStridedBatchedEx =
        reinterpret_cast<gemm_function>(file.find("cublasGemmStridedBatchedEx"));
};

const blas_library &blas() {
    static const blas_library loaded;
    return loaded;
}

tn_status check_library(const tn_call *call, int status, int no_memory, const char *function_name) {
    if (status == 0)
        return TN_OK;
    tn_status failure = status == no_memory ? TN_OUT_OF_MEMORY : TN_FAILED;
    return tn_fail(call->host, failure, "%s failed with status %d", function_name, status);
}

#define SOLVER(call, function, ...)                                                                          \
    check_library(call, solver().function(__VA_ARGS__), CUSOLVER_STATUS_ALLOC_FAILED, #function)
#define BLAS(call, function, ...)                                                                            \
    check_library(call, blas().function(__VA_ARGS__), CUBLAS_STATUS_ALLOC_FAILED, #function)

} // namespace

// Each is created at its first use.
struct device_handles {
    cusolverDnHandle_t solver;
    cusolverDnParams_t parameters;
    cublasHandle_t blas;
};

struct libraries {
    std::mutex lock;
    device_handles devices[MOST_DEVICES] = {};
};

libraries *libraries_create() {
    return new (std::nothrow) libraries;
}

// There is nobody to tell of a failure here.
void libraries_destroy(libraries *instance) {
    for (const device_handles &handles : instance->devices) {
        if (handles.blas)
            blas().cublasDestroy(handles.blas);
        if (handles.parameters)
            solver().cusolverDnDestroyParams(handles.parameters);
        if (handles.solver)
            solver().cusolverDnDestroy(handles.solver);
    }
    delete instance;
}

template <class Action>
static tn_status with_handles(const tn_call *call, const shared_library &library, Action action) {
    if (library.problem[0])
        return tn_fail(call->host, TN_UNSUPPORTED, "this call needs a library that cannot be loaded: %s",
                       library.problem);
    if (call->device.index >= MOST_DEVICES)
        return tn_fail(call->host, TN_UNSUPPORTED, "this call works only on the first %d devices",
                       MOST_DEVICES);
    libraries *instance = static_cast<libraries *>(call->instance);
    std::lock_guard<std::mutex> held(instance->lock);
    return action(instance->devices[call->device.index]);
}

// The arguments that both geev functions start with.
#define GEEV_ARGUMENTS(handles, problem, type)                                                               \
    (handles).solver, (handles).parameters, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_NOVECTOR,          \
        (problem).n, type, (problem).matrix, (problem).n, CUDA_C_64F, (problem).values, type, nullptr,       \
        (problem).n, type, nullptr, (problem).n, type

static tn_status measure(const tn_call *call, device_handles &handles, const geev_problem &problem,
                         size_t *device_bytes, size_t *host_bytes) {
    if (!handles.solver)
        TRY(SOLVER(call, cusolverDnCreate, &handles.solver));
    if (!handles.parameters)
        TRY(SOLVER(call, cusolverDnCreateParams, &handles.parameters));
    TRY(SOLVER(call, cusolverDnSetStream, handles.solver, stream_of(call)));
    cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
    return SOLVER(call, cusolverDnXgeev_bufferSize, GEEV_ARGUMENTS(handles, problem, type), device_bytes,
                  host_bytes);
}

tn_status geev_measure(const tn_call *call, geev_problem *problem) {
    return with_handles(call, solver().file, [&](device_handles &handles) {
        size_t host_bytes = 0;
        return measure(call, handles, *problem, &problem->work_bytes, &host_bytes);
    });
}

tn_status geev_solve(const tn_call *call, const geev_problem &problem) {
    return with_handles(call, solver().file, [&](device_handles &handles) {
        size_t device_bytes = 0, host_bytes = 0;
        TRY(measure(call, handles, problem, &device_bytes, &host_bytes));
        void *host_work = malloc(host_bytes + 1);
        if (!host_work)
            return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory for cuSOLVER's host workspace");
        cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
        tn_status status = SOLVER(call, cusolverDnXgeev, GEEV_ARGUMENTS(handles, problem, type), problem.work,
                                  problem.work_bytes, host_work, host_bytes, problem.info);
        tn_status waited = CUDA(call->host, cudaStreamSynchronize, stream_of(call));
        free(host_work);
        return status != TN_OK ? status : waited;
    });
}

tn_status gemm_load(const tn_call *call) {
    return with_handles(call, blas().file, [&](device_handles &handles) {
        if (!handles.blas)
            TRY(BLAS(call, cublasCreate, &handles.blas));
        return BLAS(call, cublasSetMathMode, handles.blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    });
}

static cudaDataType gemm_data_type(tn_dtype dtype) {
    switch (dtype) {
    case TN_F64:
        return CUDA_R_64F;
    case TN_F32:
        return CUDA_R_32F;
    case TN_F16:
        return CUDA_R_16F;
    default:
        return CUDA_R_16BF;
    }
}

// The pedantic compute types rule out TF32 and emulation, whatever the environment says.
static cublasComputeType_t gemm_compute_type(tn_dtype dtype) {
    switch (dtype) {
    case TN_F64:
        return CUBLAS_COMPUTE_64F_PEDANTIC;
    case TN_F32:
        return CUBLAS_COMPUTE_32F_PEDANTIC;
    default:
        return CUBLAS_COMPUTE_32F;
    }
}

static cublasOperation_t gemm_operation(const gemm_operand &operand) {
    return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// cuBLAS gives alpha left right + beta result, and reads both factors in the compute type.
struct gemm_factors {
    const void *alpha, *beta;
};

template <class T>
static gemm_factors plain_product() {
    static const T one = 1;
    static const T zero = 0;
    return {.alpha = &one, .beta = &zero};
}

tn_status gemm_enqueue(const tn_call *call, const gemm_problem &problem) {
    cudaDataType type = gemm_data_type(problem.dtype);
    gemm_factors factors = problem.dtype == TN_F64 ? plain_product<double>() : plain_product<float>();
    const gemm_operand &left = problem.left;
    const gemm_operand &right = problem.right;
    const gemm_operand &result = problem.result;
    return with_handles(call, blas().file, [&](device_handles &handles) {
        TRY(BLAS(call, cublasSetStream, handles.blas, stream_of(call)));
        return BLAS(call, cublasGemmStridedBatchedEx, handles.blas, gemm_operation(left),
                    gemm_operation(right), problem.m, problem.n, problem.k, factors.alpha, left.data, type,
                    left.pitch, left.batch_stride, right.data, type, right.pitch, right.batch_stride,
                    factors.beta, result.data, type, result.pitch, result.batch_stride, problem.count,
                    gemm_compute_type(problem.dtype), CUBLAS_GEMM_DEFAULT);
    });
}
