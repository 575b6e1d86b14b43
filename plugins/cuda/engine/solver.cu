#include "solver.h"

#include <cusolverDn.h>
#include <stdlib.h>

#include "library.cuh"

namespace {

struct solver_library : shared_library {
    solver_library() : shared_library("libcusolver.so." TEXT(CUSOLVER_VER_MAJOR)) {
    }
    IMPORT(cusolverDnCreate);
    IMPORT(cusolverDnDestroy);
    IMPORT(cusolverDnSetStream);
    IMPORT(cusolverDnCreateParams);
    IMPORT(cusolverDnDestroyParams);
    IMPORT(cusolverDnXgeev_bufferSize);
    IMPORT(cusolverDnXgeev);
};

const solver_library &solver() {
    static const solver_library loaded;
    return loaded;
}

#define SOLVER(call, function, ...)                                                                          \
    check_library(call, solver().function(__VA_ARGS__), CUSOLVER_STATUS_ALLOC_FAILED, #function)

struct solver_handle : handle_pool::handle {
    cusolverDnHandle_t library = nullptr;
    cusolverDnParams_t parameters = nullptr;

    tn_status create(const tn_call *call) {
        TRY(SOLVER(call, cusolverDnCreate, &library));
        return SOLVER(call, cusolverDnCreateParams, &parameters);
    }

    ~solver_handle() override {
        if (parameters)
            solver().cusolverDnDestroyParams(parameters);
        if (library)
            solver().cusolverDnDestroy(library);
    }
};

template <class Action>
tn_status with_solver(const tn_call *call, Action action) {
    return with_handle<solver_handle>(call, solver(), state_of(call->instance, call->device.index).solver,
                                      action);
}

// The arguments that both geev functions start with.
#define GEEV_ARGUMENTS(handle, problem, type)                                                                \
    (handle).library, (handle).parameters, CUSOLVER_EIG_MODE_NOVECTOR, CUSOLVER_EIG_MODE_NOVECTOR,           \
        (problem).n, type, (problem).matrix, (problem).n, CUDA_C_64F, (problem).values, type, nullptr,       \
        (problem).n, type, nullptr, (problem).n, type

tn_status measure(const tn_call *call, const solver_handle &handle, const geev_problem &problem,
                  size_t *device_bytes, size_t *host_bytes) {
    TRY(SOLVER(call, cusolverDnSetStream, handle.library, stream_of(call)));
    cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
    return SOLVER(call, cusolverDnXgeev_bufferSize, GEEV_ARGUMENTS(handle, problem, type), device_bytes,
                  host_bytes);
}

// The manual allows calls on several handles at once, but users report that this one function then fails.
std::mutex geev_lock;

} // namespace

tn_status geev_measure(const tn_call *call, geev_problem *problem) {
    return with_solver(call, [&](const solver_handle &handle) {
        size_t host_bytes = 0;
        return measure(call, handle, *problem, &problem->work_bytes, &host_bytes);
    });
}

tn_status geev_solve(const tn_call *call, const geev_problem &problem) {
    // Before the lock is taken, so that no other call waits for this stream's earlier work.
    TRY(CUDA(call->host, cudaStreamSynchronize, stream_of(call)));
    return with_solver(call, [&](const solver_handle &handle) {
        size_t device_bytes = 0, host_bytes = 0;
        TRY(measure(call, handle, problem, &device_bytes, &host_bytes));

        void *host_work = malloc(host_bytes + 1);
        if (!host_work)
            return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory for cuSOLVER's host workspace");

        cudaDataType type = problem.is_complex ? CUDA_C_64F : CUDA_R_64F;
        std::lock_guard<std::mutex> held(geev_lock);
        tn_status status = SOLVER(call, cusolverDnXgeev, GEEV_ARGUMENTS(handle, problem, type), problem.work,
                                  problem.work_bytes, host_work, host_bytes, problem.info);
        tn_status waited = CUDA(call->host, cudaStreamSynchronize, stream_of(call));
        free(host_work);
        return status != TN_OK ? status : waited;
    });
}
