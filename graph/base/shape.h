/* Symbolic shapes, and the strided layout of a tensor in a buffer. Every question here records its guards:
 * see dim.h. */
#ifndef GRAPH_BASE_SHAPE_H
#define GRAPH_BASE_SHAPE_H

#include "dim.h"

typedef struct shape {
    int32_t rank;
    dim axes[TN_MAX_RANK];
} shape;

#define SHAPE(...) ((shape){COUNT_OF(((dim[]){__VA_ARGS__})), {__VA_ARGS__}})

/* The most elements of a tensor, so that a size in bytes cannot overflow. */
#define MAX_NUMEL (1LL << 56)

shape shape_from(const dim *axes, int64_t rank);
shape fixed_shape(const int64_t *lengths, int64_t rank);
void shape_append(shape *dims, dim length);

/* Fails if a length is negative, or if the positive lengths multiply to more than MAX_NUMEL. */
void shape_check(const shape *dims);

/* The product of the lengths of the axes in [first, end), and of all axes. */
dim numel_between(const shape *dims, int32_t first, int32_t end);
dim numel(const shape *dims);

dim dense_bytes(tn_dtype dtype, const shape *dims);

bool is_empty(const shape *dims);
bool has_one_element(const shape *dims);

/* As is_fixed and specialize, for every axis. The second returns the number of elements. */
bool is_fixed_shape(const shape *dims);
int64_t specialize_shape(const shape *dims);

/* The length of axis rank - 1 - back. An axis before the first has length 1, as in broadcasting. */
dim length_from_end(const shape *dims, int32_t back);

bool same_shape(const shape *a, const shape *b);
bool broadcasts_to(const shape *small, const shape *large);

/* Turns an axis in [-rank, rank) into one in [0, rank). Fails for any other. */
int32_t checked_axis(int64_t axis, int32_t rank);

/* "[2, 3]", for messages. */
typedef struct shape_text {
    char chars[TN_MAX_RANK * (sizeof "-9223372036854775808, " - 1) + sizeof "[]"];
} shape_text;

shape_text text_of_shape(const shape *dims);
#define SHAPE_TEXT(dims) text_of_shape(dims).chars

typedef struct buffer_layout {
    dim offset;               /* In bytes. */
    dim strides[TN_MAX_RANK]; /* In elements. */
} buffer_layout;

/* A layout without gaps. `order` lists the axes from the outermost to the innermost. */
buffer_layout dense_layout(const shape *dims, const int64_t *order);
buffer_layout row_major_layout(const shape *dims);

/* Whether two layouts have the same strides on every axis that is longer than 1. Offsets are ignored, and for
 * an empty shape all layouts are the same. */
bool same_strides(const shape *dims, const buffer_layout *a, const buffer_layout *b);
bool is_row_major(const shape *dims, const buffer_layout *layout);

/* The bytes of a buffer from a tensor's lowest element to its highest. */
typedef struct byte_range {
    dim first, count;
} byte_range;

byte_range range_of(tn_dtype dtype, const shape *dims, const buffer_layout *layout);

/* The numbers that a tn_tensor points to. */
typedef struct tensor_axes {
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
} tensor_axes;

/* A host tensor of the traced sizes, with no guard. A NULL layout means row-major. */
tn_tensor traced_tensor(const void *data, tn_dtype dtype, const shape *dims, const buffer_layout *layout,
                        tensor_axes *axes);

#endif
