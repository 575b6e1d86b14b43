/* A oneDNN primitive that many threads can execute at once, each within a given number of OpenMP threads. The
 * backend always asks for one thread. Only the benchmark of bare oneDNN asks for more. */
#ifndef CPU_ONEDNN_PRIMITIVE_H
#define CPU_ONEDNN_PRIMITIVE_H

#include <stdbool.h>

#include <tenon/plugin.h>

#include "compat.h"
#include "isa.h"

/* Defines a kernel from the file's functions prepare, run and release. The build lists every use of this
 * macro at the start of a line. A call's instance is oneDNN's engine. */
#define ONEDNN_KERNEL(name, ...)                                                                             \
    static tn_status prepare_##name(const tn_call *call, tn_prepared *prepared) {                            \
        if (takes_only_matrix_work(call->host) && !strstr(#name, "matmul"))                                  \
            return tn_fail(call->host, TN_UNSUPPORTED, "option.calls leaves it only matrix products");       \
        return prepare(call, prepared);                                                                      \
    }                                                                                                        \
    const tn_kernel onednn_##name = {.size = sizeof(tn_kernel),                                              \
                                     .op = #name,                                                            \
                                     .version = 1,                                                           \
                                     .data = #name,                                                          \
                                     .dtypes = TN_DTYPES(__VA_ARGS__),                                       \
                                     .prepare = prepare_##name,                                              \
                                     .run = run,                                                             \
                                     .release = release}

static inline bool is_operator(const tn_call *call, const char *name) {
    return strcmp(call->kernel_data, name) == 0;
}

typedef struct primitive {
    dnnl_primitive_t handle;
    dnnl_engine_t engine;
    int threads;
    int64_t scratch_bytes; /* A multiple of 64. */
} primitive;

/* Makes a primitive descriptor from the `parameters` that primitive_create was given. */
typedef dnnl_status_t (*describe_fn)(primitive_setup setup, const void *parameters,
                                     dnnl_primitive_desc_t *descriptor);

dnnl_status_t primitive_create(primitive *self, dnnl_engine_t engine, int threads, describe_fn describe,
                               const void *parameters);
void primitive_destroy(primitive *self);

/* A list of arguments ends with an id of 0. An argument without data is left out. */
typedef struct argument {
    int id;
    const memory_desc *tensor;
    const void *data;
} argument;

dnnl_status_t primitive_execute(const primitive *self, const argument *arguments, void *scratch);

/* "Unimplemented" becomes a refusal that names the operation. */
tn_status translate_status(const tn_call *call, dnnl_status_t status, const char *operation);

dnnl_data_type_t type_of(tn_dtype dtype);

static inline int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

enum { CACHE_LINE_BYTES = 64 };

static inline int64_t whole_cache_lines(int64_t bytes) {
    return divide_up(bytes, CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
}

static inline memory_desc vector_layout(dnnl_data_type_t type, int64_t length) {
    return (memory_desc){.type = type, .rank = 1, .shape = {length}, .strides = {1}};
}

#endif
