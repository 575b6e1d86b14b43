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
        void *found = handle ? dlsym(handle, name) : nullptr;
        if (handle && !found)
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

tn_status check_library(const tn_call *call, int status, int no_memory, const char *what) {
    if (status == 0)
        return TN_OK;
    return tn_fail(call->host, status == no_memory ? TN_OUT_OF_MEMORY : TN_FAILED, "%s failed with status %d",
                   what, status);
}

#define SOLVER(call, function, ...)                                                                          \
    check_library(call, solver().function(__VA_ARGS__), CUSOLVER_STATUS_ALLOC_FAILED, #function)
#define BLAS(call, function, ...)                                                                            \
    check_library(call, blas().function(__VA_ARGS__), CUBLAS_STATUS_ALLOC_FAILED, #function)

} // namespace

struct libraries {
    std::mutex lock;
    struct handles {
        cusolverDnHandle_t solver;
        cusolverDnParams_t parameters;
        cublasHandle_t blas;
    } on[MOST_DEVICES] = {};
};

libraries *libraries_create() {
    return new (std::nothrow) libraries;
}

// There is nobody to tell of a failure here.
void libraries_destroy(libraries *instance) {
    for (const libraries::handles &each : instance->on) {
        if (each.blas)
            blas().cublasDestroy(each.blas);
        if (each.parameters)
            solver().cusolverDnDestroyParams(each.parameters);
        if (each.solver)
            solver().cusolverDnDestroy(each.solver);
    }
    delete instance;
}

template <class Action>
static tn_status with_handles(const tn_call *call, const shared_library &needed, Action action) {
    if (needed.problem[0])
        return tn_fail(call->host, TN_UNSUPPORTED, "this call needs a library that cannot be loaded: %s",
                       needed.problem);
    if (call->device.index >= MOST_DEVICES)
        return tn_fail(call->host, TN_UNSUPPORTED, "this call works only on the first %d devices",
                       MOST_DEVICES);
    libraries *instance = static_cast<libraries *>(call->instance);
    std::lock_guard<std::mutex> held(instance->lock);
    return action(instance->on[call->device.index]);
}

// The arguments that both geev functions start with.
#define GEEV_ARGUMENTS(own, problem, type)                                                                   \
    (own).solver, (own).parameters, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_NOVECTOR, (problem).n,     \
        type, (problem).matrix, (problem).n, CUDA_C_64F, (problem).values, type, nullptr, (problem).n, type, \
        nullptr, (problem).n, type

static tn_status measure(const tn_call *call, libraries::handles &own, const geev_problem &problem,
                         size_t *device_bytes, size_t *host_bytes) {
    if (!own.solver)
        TRY(SOLVER(call, cusolverDnCreate, &own.solver));
    if (!own.parameters)
        TRY(SOLVER(call, cusolverDnCreateParams, &own.parameters));
    TRY(SOLVER(call, cusolverDnSetStream, own.solver, stream_of(call)));
    cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
    return SOLVER(call, cusolverDnXgeev_bufferSize, GEEV_ARGUMENTS(own, problem, type), device_bytes,
                  host_bytes);
}

tn_status geev_measure(const tn_call *call, geev_problem *problem) {
    return with_handles(call, solver().file, [&](libraries::handles &own) {
        size_t host_bytes = 0;
        return measure(call, own, *problem, &problem->work_bytes, &host_bytes);
    });
}

tn_status geev_solve(const tn_call *call, const geev_problem &problem) {
    return with_handles(call, solver().file, [&](libraries::handles &own) {
        size_t device_bytes = 0, host_bytes = 0;
        TRY(measure(call, own, problem, &device_bytes, &host_bytes));
        void *host_work = malloc(host_bytes + 1);
        if (!host_work)
            return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory for cuSOLVER's host workspace");
        cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
        tn_status status = SOLVER(call, cusolverDnXgeev, GEEV_ARGUMENTS(own, problem, type), problem.work,
                                  problem.work_bytes, host_work, host_bytes, problem.info);
        tn_status waited = CUDA(call->host, cudaStreamSynchronize, stream_of(call));
        free(host_work);
        return status != TN_OK ? status : waited;
    });
}

tn_status gemm_load(const tn_call *call) {
    return with_handles(call, blas().file, [&](libraries::handles &own) {
        if (!own.blas)
            TRY(BLAS(call, cublasCreate, &own.blas));
        return BLAS(call, cublasSetMathMode, own.blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    });
}

// The pedantic compute types rule out TF32 and emulation, whatever the environment says.
tn_status gemm_enqueue(const tn_call *call, const gemm_problem &problem) {
    static const float single[] = {1, 0};
    static const double wide[] = {1, 0};
    tn_dtype dtype = problem.dtype;
    cudaDataType type = dtype == TN_F64   ? CUDA_R_64F
                        : dtype == TN_F32 ? CUDA_R_32F
                        : dtype == TN_F16 ? CUDA_R_16F
                                          : CUDA_R_16BF;
    cublasComputeType_t compute = dtype == TN_F64   ? CUBLAS_COMPUTE_64F_PEDANTIC
                                  : dtype == TN_F32 ? CUBLAS_COMPUTE_32F_PEDANTIC
                                                    : CUBLAS_COMPUTE_32F;
    auto constant = [&](int index) {
        return dtype == TN_F64 ? static_cast<const void *>(wide + index) : single + index;
    };
    const gemm_operand &left = problem.left, &right = problem.right, &result = problem.result;
    return with_handles(call, blas().file, [&](libraries::handles &own) {
        TRY(BLAS(call, cublasSetStream, own.blas, stream_of(call)));
        return BLAS(call, cublasGemmStridedBatchedEx, own.blas, left.transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                    right.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, problem.m, problem.n, problem.k,
                    constant(0), left.data, type, left.pitch, left.apart, right.data, type, right.pitch,
                    right.apart, constant(1), result.data, type, result.pitch, result.apart, problem.count,
                    compute, CUBLAS_GEMM_DEFAULT);
    });
}
