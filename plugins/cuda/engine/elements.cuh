// A C++ type for each dtype, and the step from a dtype at run time to its type.
#pragma once

#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "launch.cuh"

struct f16 {
    uint16_t bits;
};

struct bf16 {
    uint16_t bits;
};

// Tenon promises only the alignment of the real part.
template <class T>
struct complex {
    T re, im;
};

template <class T>
DEVICE complex<T> operator+(complex<T> a, complex<T> b) {
    return {a.re + b.re, a.im + b.im};
}

template <class T>
DEVICE complex<T> operator-(complex<T> a, complex<T> b) {
    return {a.re - b.re, a.im - b.im};
}

template <class T>
DEVICE complex<T> operator*(complex<T> a, complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T>
DEVICE complex<T> operator*(complex<T> a, T b) {
    return {a.re * b, a.im * b};
}

// What arithmetic is done in: float for the 16-bit floats, and else the type itself.
template <class T>
DEVICE T widen(T value) {
    return value;
}

DEVICE float widen(f16 value) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(value.bits));
#else
    return tn_f16_to_f32(value.bits);
#endif
}

DEVICE float widen(bf16 value) {
    return tn_bf16_to_f32(value.bits);
}

template <class T>
using wide = decltype(widen(T{}));

template <class T>
DEVICE T narrow(wide<T> value) {
    if constexpr (std::is_same_v<T, bf16>) {
#ifdef __CUDA_ARCH__
        return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#else
        return {tn_f32_to_bf16(value)};
#endif
    } else if constexpr (std::is_same_v<T, f16>) {
#ifdef __CUDA_ARCH__
        return {__half_as_ushort(__float2half_rn(value))};
#else
        return {tn_f32_to_f16(value)};
#endif
    } else {
        return value;
    }
}

// The low bits of a small x, rounded to even. Adding 1.5 * 2^23 leaves them in the mantissa, and spares the
// slow conversion instruction.
DEVICE uint32_t rounded_bits(float x) {
    return tn_f32_bits(x + 0x1.8p23F);
}

// Integers are added and multiplied without a sign, so that they wrap.
template <class T>
using wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
DEVICE T wrapping_negation(T value) {
    return static_cast<T>(0 - static_cast<wrapping<T>>(value));
}

template <class T>
using sum_type = std::conditional_t<std::is_integral_v<T>, wrapping<T>, wide<T>>;

// A thread may add millions of terms, which f32 could not do accurately. So it adds a few at a time as
// sum_type, and accumulates those sums as total_type.
template <class T>
using total_type = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

// The element type of totals that are in memory.
template <class T>
using stored_total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

template <tn_dtype dtype>
struct type_of;

#define TYPE_OF(dtype, element)                                                                              \
    template <>                                                                                              \
    struct type_of<dtype> {                                                                                  \
        using type = element;                                                                                \
    }
TYPE_OF(TN_BOOL, uint8_t);
TYPE_OF(TN_I8, int8_t);
TYPE_OF(TN_U8, uint8_t);
TYPE_OF(TN_I16, int16_t);
TYPE_OF(TN_U16, uint16_t);
TYPE_OF(TN_I32, int32_t);
TYPE_OF(TN_I64, int64_t);
TYPE_OF(TN_F16, f16);
TYPE_OF(TN_BF16, bf16);
TYPE_OF(TN_F32, float);
TYPE_OF(TN_F64, double);
TYPE_OF(TN_C64, complex<float>);
TYPE_OF(TN_C128, complex<double>);
#undef TYPE_OF

// Calls `action` with a value of the dtype's type. The core sends only dtypes that the kernel lists.
template <tn_dtype first, tn_dtype... others, class Action>
tn_status dispatch_dtype(tn_dtype dtype, Action action) {
    if (dtype == first)
        return action(typename type_of<first>::type{});
    if constexpr (sizeof...(others) > 0)
        return dispatch_dtype<others...>(dtype, action);
    else
        return TN_FAILED;
}

// For moving elements without reading them: one type for each size, with the weakest alignment of that size.
template <class Action>
tn_status dispatch_size(tn_dtype dtype, Action action) {
    switch (tn_dtype_size(dtype)) {
    case 1:
        return action(uint8_t{});
    case 2:
        return action(f16{});
    case 4:
        return action(int32_t{});
    case 8:
        return action(complex<float>{});
    default:
        return action(complex<double>{});
    }
}

template <class T>
DEVICE T &at(void *data, int64_t offset) {
    return *reinterpret_cast<T *>(static_cast<char *>(data) + offset);
}

// NaN beats everything, and +0 beats -0.
template <class T>
DEVICE T maximum(T a, T b) {
    if constexpr (std::is_integral_v<T>) {
        return a > b ? a : b;
    } else {
        if (a != a || b != b)
            return a + b;
#ifndef __CUDA_ARCH__
        // The GPU's instruction orders the two zeros, and the host's fmax need not.
        if (a == 0 && b == 0)
            return a + b;
#endif
        return fmax(a, b);
    }
}

constexpr int PACKET_BYTES = 16;

// A vector of elements that moves in one load or store, or in a few of PACKET_BYTES.
template <class T, int COUNT>
struct alignas(sizeof(T) * COUNT < PACKET_BYTES ? sizeof(T) * COUNT : PACKET_BYTES) packet {
    T items[COUNT];
};

template <class T, int COUNT>
DEVICE bool is_packet(const void *start, int64_t step, int length) {
    return length == COUNT && step == sizeof(T) &&
           reinterpret_cast<uintptr_t>(start) % alignof(packet<T, COUNT>) == 0;
}

// A packet as it was loaded. Taking narrow elements out of their words waits for the load, so that is left
// until they are used.
template <class T, int COUNT>
struct loaded_run {
    using word = std::conditional_t<sizeof(T) < 4 && sizeof(T) * COUNT % 4 == 0, uint32_t, T>;
    packet<word, sizeof(T) * COUNT / sizeof(word)> words;

    DEVICE T operator[](int i) const {
        T item;
        memcpy(&item, reinterpret_cast<const char *>(&words) + i * sizeof(T), sizeof(T));
        return item;
    }
};

// Loads `length` elements that lie `step` bytes apart, and pads them with `filler`. An aligned packet takes
// one load.
template <class T, int COUNT>
DEVICE loaded_run<T, COUNT> load_run(void *data, int64_t offset, int64_t step, int length, T filler = {}) {
    if (length > 0 && is_packet<T, COUNT>(&at<char>(data, offset), step, length))
        return at<loaded_run<T, COUNT>>(data, offset);

    packet<T, COUNT> elements;
    UNROLLED
    for (int i = 0; i < COUNT; i++)
        elements.items[i] = i < length ? at<T>(data, offset + i * step) : filler;

    loaded_run<T, COUNT> loaded;
    memcpy(&loaded, &elements, sizeof loaded);
    return loaded;
}

template <class T, int COUNT>
DEVICE void store_run(void *data, int64_t offset, int64_t step, int length, const packet<T, COUNT> &values) {
    if (length > 0 && is_packet<T, COUNT>(&at<char>(data, offset), step, length)) {
        at<packet<T, COUNT>>(data, offset) = values;
        return;
    }

    UNROLLED
    for (int i = 0; i < COUNT; i++)
        if (i < length)
            at<T>(data, offset + i * step) = values.items[i];
}

inline void *data_of(const tn_tensor *tensor) {
    return tensor ? tensor->data : nullptr;
}
