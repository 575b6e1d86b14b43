/* What applications and backends share: statuses, dtypes, devices, tensors and attribute values.
 *
 * A struct that starts with `size` may grow at its end. Set `size` to sizeof the struct and zero the fields
 * that you do not use: zero always means "as before the field existed". Other structs never change. */
#ifndef TENON_TYPES_H
#define TENON_TYPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define TN_INLINE static inline __host__ __device__
#else
#define TN_INLINE static inline
#endif

#define TN_EXPORT __attribute__((visibility("default")))
#define TN_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef int32_t tn_status;
enum {
    TN_OK = 0,
    TN_INVALID_ARGUMENT = 1, /* The call is wrong on every backend. Outputs are untouched. */
    TN_UNSUPPORTED = 2,      /* The call is valid, but no backend that was asked does it. */
    TN_UNAVAILABLE = 3,      /* A backend, driver or device is missing on this machine. */
    TN_FAILED = 4,           /* The work began and did not finish. Outputs are unspecified. */
    TN_OUT_OF_MEMORY = 5     /* An allocation failed. The caller can go on. */
};

/* DLPack's DLDataType in one integer: code | bits << 8 | lanes << 16. */
typedef uint32_t tn_dtype;
enum {
    TN_BOOL = 0x10806,
    TN_I8 = 0x10800,
    TN_U8 = 0x10801,
    TN_I16 = 0x11000,
    TN_U16 = 0x11001,
    TN_I32 = 0x12000,
    TN_I64 = 0x14000,
    TN_F16 = 0x11002,
    TN_BF16 = 0x11004,
    TN_F32 = 0x12002,
    TN_F64 = 0x14002,
    TN_C64 = 0x14005,
    TN_C128 = 0x18005
};

/* Groups for dtype lists. Their members never change. */
#define TN_INTEGERS TN_I8, TN_U8, TN_I32, TN_I64
#define TN_INTEGERS_16 TN_I16, TN_U16
#define TN_FLOATS TN_F16, TN_BF16, TN_F32, TN_F64
#define TN_COMPLEXES TN_C64, TN_C128

/* A zero-terminated dtype list. C only: C++ declares an array. */
#define TN_DTYPES(...) ((const tn_dtype[]){__VA_ARGS__, 0})

/* Bytes in one element. */
TN_INLINE int64_t tn_dtype_size(tn_dtype dtype) {
    return (int64_t)(dtype >> 11 & 31);
}

TN_INLINE int tn_dtype_is_integer(tn_dtype dtype) {
    return (dtype & 255) <= 1;
}

TN_INLINE int tn_dtype_is_unsigned(tn_dtype dtype) {
    return (dtype & 255) == 1;
}

TN_INLINE int tn_dtype_is_float(tn_dtype dtype) {
    return (dtype & 255) == 2 || (dtype & 255) == 4;
}

TN_INLINE int tn_dtype_is_complex(tn_dtype dtype) {
    return (dtype & 255) == 5;
}

/* The dtype of a complex number's parts. Any other dtype is its own. */
TN_INLINE tn_dtype tn_dtype_real(tn_dtype dtype) {
    if (dtype == TN_C64)
        return TN_F32;
    if (dtype == TN_C128)
        return TN_F64;
    return dtype;
}

/* DLPack's DLDevice. An application may leave the type 0 for the CPU. Managed CUDA memory, which is 13,
 * counts as TN_DEVICE_CUDA. */
typedef struct tn_device {
    int32_t type;
    int32_t index;
} tn_device;
enum { TN_DEVICE_CPU = 1, TN_DEVICE_CUDA = 2 };

enum {
    TN_TENSOR_READ_ONLY = 1, /* Refused as an output. */
    TN_TENSOR_CONSTANT = 2 /* From tn_constant_create: `data` is a handle. A backend never sees this flag. */
};

/* A view of memory. It owns nothing, and Tenon keeps none of its pointers after a call returns. */
typedef struct tn_tensor {
    uint32_t size;
    uint32_t flags;
    void *data; /* Aligned to one element, or to one part of a complex one. */
    uint64_t byte_offset;
    tn_device device;
    tn_dtype dtype;
    int32_t rank;
    const int64_t *shape;
    const int64_t *strides; /* In elements. An application may pass NULL for row-major. */
} tn_tensor;

/* A row-major tensor in host memory. `shape` is not copied. */
TN_INLINE tn_tensor tn_tensor_of(void *data, tn_dtype dtype, int32_t rank, const int64_t *shape) {
    tn_tensor tensor = {sizeof(tn_tensor), 0, data, 0, {TN_DEVICE_CPU, 0}, dtype, rank, shape, NULL};
    return tensor;
}

/* The number of elements in a tensor that Tenon has accepted or made. */
TN_INLINE int64_t tn_tensor_count(const tn_tensor *tensor) {
    uint64_t count = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        count *= (uint64_t)tensor->shape[axis];
    return (int64_t)count;
}

enum {
    TN_VALUE_NONE = 0, /* Not given. */
    TN_VALUE_I64 = 1,
    TN_VALUE_U64 = 2,
    TN_VALUE_F64 = 3,
    TN_VALUE_BOOL = 4, /* In `i`, as 0 or 1. */
    TN_VALUE_STRING = 5,
    TN_VALUE_DTYPE = 6, /* In `u`. */
    TN_VALUE_LIST = 7,
    TN_VALUE_NUMBER = 8 /* In schemas only: i64, u64 or f64, kept as given so that no bit is lost. */
};

/* An attribute's value. Strings and lists are borrowed. */
typedef struct tn_value {
    uint32_t type;
    uint32_t count; /* Of `list`. */
    union {
        int64_t i;
        uint64_t u;
        double f;
        const char *string;
        const int64_t *list;
    };
} tn_value;

TN_INLINE tn_value tn_none(void) {
    tn_value value = {TN_VALUE_NONE, 0, {0}};
    return value;
}

TN_INLINE tn_value tn_i64(int64_t number) {
    tn_value value = {TN_VALUE_I64, 0, {number}};
    return value;
}

TN_INLINE tn_value tn_u64(uint64_t number) {
    tn_value value = {TN_VALUE_U64, 0, {(int64_t)number}};
    return value;
}

TN_INLINE tn_value tn_f64(double number) {
    tn_value value = {TN_VALUE_F64, 0, {0}};
    value.f = number;
    return value;
}

TN_INLINE tn_value tn_bool(int truth) {
    tn_value value = {TN_VALUE_BOOL, 0, {truth != 0}};
    return value;
}

TN_INLINE tn_value tn_string(const char *text) {
    tn_value value = {TN_VALUE_STRING, 0, {0}};
    value.string = text;
    return value;
}

TN_INLINE tn_value tn_dtype_value(tn_dtype dtype) {
    tn_value value = {TN_VALUE_DTYPE, 0, {(int64_t)dtype}};
    return value;
}

TN_INLINE tn_value tn_list(const int64_t *items, uint32_t count) {
    tn_value value = {TN_VALUE_LIST, count, {0}};
    value.list = items;
    return value;
}

enum { TN_LOG_WARN = 1, TN_LOG_INFO = 2, TN_LOG_TRACE = 3 };

/* One task of a parallel loop. Tasks that run at the same time have different `worker` values. */
typedef void (*tn_task_fn)(void *argument, int64_t task, int32_t worker);

#endif
