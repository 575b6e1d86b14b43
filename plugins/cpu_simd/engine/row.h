/* Rows: loops over contiguous elements, built from a step that computes one vector of output. */
#ifndef CPU_SIMD_ROW_H
#define CPU_SIMD_ROW_H

#include <tenon/kernel/loop.h>

#include "vec.h"

/* With STREAMING, whole vectors bypass the caches. Bit k, for an input k, says that it is the same all along
 * the row, and points to as many copies as one step reads. Only a row of two or more inputs gets such bits.
 */
typedef unsigned row_mode;
enum { STREAMING = 1 };

/* operands[0] is the output, which may be exactly an input. */
typedef void (*row_fn)(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode);

/* Reads from each input as many elements as fill one vector of output. */
typedef vu8 (*step_fn)(const char *a, const char *b, const char *c, const void *arguments);

/* Element sizes in bytes. 0 is an input that the step does not have. */
typedef struct row_sizes {
    int64_t out, a, b, c;
} row_sizes;

/* A step reads at most so many vectors of an input. */
enum { WIDEST_INPUT = 8 };

enum { PREFETCH_BYTES = 6144 };

/* Copies `count` elements to `buffer`, with zeros for the rest of what a step reads. */
ALWAYS_INLINE const char *padded(vu8 buffer[WIDEST_INPUT], const char *source, int64_t count, int64_t size,
                                 int64_t out_size) {
    if (size > 4 * out_size) {
        memset(buffer, 0, WIDEST_INPUT * sizeof *buffer);
        return memcpy(buffer, source, (size_t)(count * size));
    }
    UNROLLED for (int64_t i = 0; i < divide_up(size, out_size); i++) {
        int64_t left = count * size - i * VECTOR_BYTES;
        buffer[i] = left > 0 ? load_part(source + i * VECTOR_BYTES, min(left, VECTOR_BYTES)) : (vu8){0};
    }
    return (const char *)buffer;
}

/* Fewer elements than a vector holds. No byte past them is touched. */
ALWAYS_INLINE void partial_step(char *out, const char *a, const char *b, const char *c, int64_t count,
                                row_sizes size, step_fn step, const void *arguments) {
    vu8 buffer[3][WIDEST_INPUT];
    vu8 result =
        step(padded(buffer[0], a, count, size.a, size.out), padded(buffer[1], b, count, size.b, size.out),
             padded(buffer[2], c, count, size.c, size.out), arguments);
    store_part(out, result, count * size.out);
}

ALWAYS_INLINE void prefetch(const char *source, int64_t size, int64_t out_size) {
    UNROLLED for (int64_t i = 0; i < divide_up(size * VECTOR_BYTES, out_size * 64); i++)
        __builtin_prefetch((const void *)((uintptr_t)source + (uintptr_t)(PREFETCH_BYTES + 64 * i)), 0, 2);
}

ALWAYS_INLINE void run_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, row_mode mode,
                           row_sizes size, step_fn step, const void *arguments) {
    const int64_t lanes = VECTOR_BYTES / size.out;
    char *out = operands[0];
    /* An absent input is never read, but its pointer takes part in arithmetic. */
    const char *a = size.a ? operands[1] : out;
    const char *b = size.b ? operands[2] : out;
    const char *c = size.c ? operands[3] : out;
    const int64_t a_stride = mode & 1 << 1 ? 0 : size.a;
    const int64_t b_stride = mode & 1 << 2 ? 0 : size.b;
    const int64_t c_stride = mode & 1 << 3 ? 0 : size.c;
    int64_t i = 0;
#define AT(i) a + (i)*a_stride, b + (i)*b_stride, c + (i)*c_stride
    /* A long row starts with a partial step, so that its other stores are aligned. */
    if (count >= 8 * lanes && (uintptr_t)out % (uintptr_t)size.out == 0) {
        i = (int64_t)(-(uintptr_t)out % VECTOR_BYTES) / size.out;
        if (i)
            partial_step(out, AT(0), i, size, step, arguments);
        for (; mode & STREAMING && i + lanes <= count; i += lanes) {
            prefetch(a + i * a_stride, size.a, size.out);
            prefetch(b + i * b_stride, size.b, size.out);
            store_streaming(out + i * size.out, step(AT(i), arguments));
        }
    }
#pragma GCC unroll 2
    for (; i + lanes <= count; i += lanes)
        store(out + i * size.out, step(AT(i), arguments));
    if (i < count)
        partial_step(out + i * size.out, AT(i), count - i, size, step, arguments);
#undef AT
}

/* Defines the row function `name`, whose step returns `result`: an expression of the input pointers a, b and
 * c, and of `arguments`, which points to a `type`. That is copied first, so that it stays in registers. */
#define ROW_WITH(name, type, sizes, result)                                                                  \
    ALWAYS_INLINE vu8 name##_step(UNUSED const char *a, UNUSED const char *b, UNUSED const char *c,          \
                                  const void *untyped) {                                                     \
        UNUSED const type *arguments = untyped;                                                              \
        return (vu8)(result);                                                                                \
    }                                                                                                        \
    static void name(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,           \
                     row_mode mode) {                                                                        \
        const type copy = *(const type *)arguments;                                                          \
        run_row(operands, count, mode, sizes, name##_step, &copy);                                           \
    }

/* The same without arguments. */
#define ROW(name, sizes, result)                                                                             \
    ALWAYS_INLINE vu8 name##_step(UNUSED const char *a, UNUSED const char *b, UNUSED const char *c,          \
                                  UNUSED const void *arguments) {                                            \
        return (vu8)(result);                                                                                \
    }                                                                                                        \
    static void name(char *const operands[TN_LOOP_OPERANDS], int64_t count, UNUSED const void *arguments,    \
                     row_mode mode) {                                                                        \
        run_row(operands, count, mode, sizes, name##_step, NULL);                                            \
    }

/* For what has no vector form: `statement` runs for each index i, on out, a and b of the given types. */
#define SCALAR_ROW(name, out_type, in_type, statement)                                                       \
    static void name(char *const operands[TN_LOOP_OPERANDS], int64_t count, UNUSED const void *arguments,    \
                     UNUSED row_mode mode) {                                                                 \
        __typeof__(out_type) *out = (void *)operands[0];                                                     \
        UNUSED const __typeof__(in_type) *a = (const void *)operands[1], *b = (const void *)operands[2];     \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                            \
            statement;                                                                                       \
        }                                                                                                    \
    }

#define UNARY(out_size, a_size) ((row_sizes){.out = (out_size), .a = (a_size)})
#define BINARY(size) ((row_sizes){.out = (size), .a = (size), .b = (size)})

#endif
