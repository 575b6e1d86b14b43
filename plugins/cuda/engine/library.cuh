// cuBLAS and cuSOLVER are loaded at first use, because mapping them takes far longer than most work does.
#pragma once

#include <dlfcn.h>
#include <new>

#include "instance.h"
#include "status.cuh"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

// A pointer to a library's function, with its name and type. Some names are macros for versioned ones.
#ifdef __CUDACC__
#define IMPORT_AS(type, name) type name = reinterpret_cast<type>(find(TEXT(name)))
#else
#define IMPORT_AS(type, name) type name = &::name // The tests link their stand-ins.
#endif
#define IMPORT(name) IMPORT_AS(decltype(&::name), name)

struct shared_library {
    void *handle = nullptr;
    char problem[256] = "";

    explicit shared_library([[maybe_unused]] const char *name) {
#ifdef __CUDACC__
        handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
        if (!handle)
            snprintf(problem, sizeof problem, "%s", dlerror());
#endif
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

inline tn_status check_library(const tn_call *call, int status, int no_memory, const char *function_name) {
    if (status == 0)
        return TN_OK;
    tn_status failure = status == no_memory ? TN_OUT_OF_MEMORY : TN_FAILED;
    return tn_fail(call->host, failure, "%s failed with status %d", function_name, status);
}

// Calls `action` with a borrowed Handle, which is a type with a function `create(call)`.
template <class Handle, class Action>
tn_status with_handle(const tn_call *call, const shared_library &library, handle_pool &pool, Action action) {
    if (library.problem[0])
        return tn_fail(call->host, TN_UNSUPPORTED, "this call needs a library that cannot be loaded: %s",
                       library.problem);

    std::unique_ptr<handle_pool::handle> borrowed = pool.take();
    if (!borrowed) {
        borrowed.reset(new (std::nothrow) Handle);
        if (!borrowed)
            return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
        TRY(static_cast<Handle &>(*borrowed).create(call));
    }

    tn_status status = action(static_cast<Handle &>(*borrowed));
    pool.give_back(std::move(borrowed));
    return status;
}
