/* Row kernels, the microkernels of the elementwise engine:
 *
 *     for i in 0 .. count:
 *         out[i] = f(a[i], b[i], c[i])
 *
 * An operator writes only the step, which computes one vector of output. run_row adds the loop, alignment,
 * the tail and streaming stores. */
#ifndef CPU_SIMD_ROW_H
#define CPU_SIMD_ROW_H

#include <tenon/kernel/loop.h>

#include "vec.h"

/* A row kernel's flags:
 * - STREAMING: whole vectors are written with non-temporal stores.
 * - BROADCAST(k): operand k, an input, is constant along the row. Its pointer leads to as many copies of the
 *   value as a step reads. Only kernels with two or more inputs get this flag. */
typedef unsigned row_mode;
enum { STREAMING = 1 };
#define BROADCAST(operand) (1U << (operand))

/* operands[0] is the output, which may be the same memory as an input. */
typedef void (*row_fn)(char *const operands[TN_LOOP_OPERANDS], int64_t count, const void *arguments,
                       row_mode mode);

/* Returns a vector of output, and reads that many elements from each input. */
typedef vu8 (*step_fn)(const char *a, const char *b, const char *c, const void *arguments);

/* Element sizes in bytes. 0 is an input that the step does not have. */
typedef struct row_sizes {
    int64_t out, a, b, c;
} row_sizes;

/* The most vectors that a step reads from an input: 8, for a 1-byte output and an 8-byte input. */
enum { MAX_INPUT_VECTORS = 8 };

/* How far ahead sequential accesses to main memory are prefetched. */
enum { PREFETCH_BYTES = 6144 };

/* Copies `count` elements to `buffer`, with zeros for the rest of what a step reads. */
ALWAYS_INLINE const char *padded(vu8 buffer[MAX_INPUT_VECTORS], const char *source, int64_t count,
                                 int64_t size, int64_t out_size) {
    if (size > 4 * out_size) {
        memset(buffer, 0, MAX_INPUT_VECTORS * sizeof *buffer);
        return memcpy(buffer, source, (size_t)(count * size));
    }

    UNROLLED for (int64_t i = 0; i < divide_up(size, out_size); i++) {
        int64_t left = count * size - i * VECTOR_BYTES;
        buffer[i] = left > 0 ? load_part(source + i * VECTOR_BYTES, min(left, VECTOR_BYTES)) : (vu8){0};
    }
    return (const char *)buffer;
}

/* A step on fewer elements than a vector holds, for a row's head or tail. No byte past them is touched. */
ALWAYS_INLINE void partial_step(char *out, const char *a, const char *b, const char *c, int64_t count,
                                row_sizes size, step_fn step, const void *arguments) {
    vu8 buffer[3][MAX_INPUT_VECTORS];
    vu8 result =
        step(padded(buffer[0], a, count, size.a, size.out), padded(buffer[1], b, count, size.b, size.out),
             padded(buffer[2], c, count, size.c, size.out), arguments);
    store_part(out, result, count * size.out);
}

/* Prefetches as many cache lines of an input as a step reads. */
ALWAYS_INLINE void prefetch_input(const char *source, int64_t size, int64_t out_size) {
    UNROLLED for (int64_t i = 0; i < divide_up(size * VECTOR_BYTES, out_size * CACHE_LINE); i++) {
        prefetch_to_l2(source, PREFETCH_BYTES + CACHE_LINE * i);
    }
}

ALWAYS_INLINE void run_row(char *const operands[TN_LOOP_OPERANDS], int64_t count, row_mode mode,
                           row_sizes size, step_fn step, const void *arguments) {
    enum { MIN_VECTORS_TO_ALIGN = 8 };
    const int64_t lanes = VECTOR_BYTES / size.out;
    char *out = operands[0];

    /* An absent input is never read, but its pointer takes part in arithmetic. */
    const char *a = size.a ? operands[1] : out;
    const char *b = size.b ? operands[2] : out;
    const char *c = size.c ? operands[3] : out;
    const int64_t a_stride = mode & BROADCAST(1) ? 0 : size.a;
    const int64_t b_stride = mode & BROADCAST(2) ? 0 : size.b;
    const int64_t c_stride = mode & BROADCAST(3) ? 0 : size.c;

    int64_t i = 0;
#define AT(i) a + (i)*a_stride, b + (i)*b_stride, c + (i)*c_stride
    /* A long row peels a partial step to align its other stores, which streaming requires. */
    if (count >= MIN_VECTORS_TO_ALIGN * lanes && (uintptr_t)out % (uintptr_t)size.out == 0) {
        i = (int64_t)(-(uintptr_t)out % VECTOR_BYTES) / size.out;
        if (i)
            partial_step(out, AT(0), i, size, step, arguments);
        for (; mode & STREAMING && i + lanes <= count; i += lanes) {
            prefetch_input(a + i * a_stride, size.a, size.out);
            prefetch_input(b + i * b_stride, size.b, size.out);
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

/* Defines the row kernel `name`. Its step returns `result`: an expression of the input pointers a, b and c,
 * and of `arguments`, which points to a `type`. The arguments are copied to a local, so that they can stay in
 * registers. */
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

/* Like ROW_WITH, for a kernel without arguments. */
#define ROW(name, sizes, result)                                                                             \
    ALWAYS_INLINE vu8 name##_step(UNUSED const char *a, UNUSED const char *b, UNUSED const char *c,          \
                                  UNUSED const void *arguments) {                                            \
        return (vu8)(result);                                                                                \
    }                                                                                                        \
    static void name(char *const operands[TN_LOOP_OPERANDS], int64_t count, UNUSED const void *arguments,    \
                     row_mode mode) {                                                                        \
        run_row(operands, count, mode, sizes, name##_step, NULL);                                            \
    }

/* A row kernel in scalar code, for the compiler to vectorise. `statement` runs for each index i, on the
 * arrays out, a and b. */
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
