/* Shapes, and where the elements of one lie in a buffer. */
#ifndef GRAPH_BASE_SHAPE_H
#define GRAPH_BASE_SHAPE_H

#include "fail.h"

typedef struct shape {
    int32_t rank;
    int64_t axes[TN_MAX_RANK];
} shape;

#define SHAPE(...) ((shape){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

shape shape_from(const int64_t *axes, int64_t rank);
void shape_append(shape *built, int64_t length);

/* Fails if an axis is negative, or the elements are too many to address. */
void shape_check(const shape *checked);

/* The elements in the axes from `first` to before `end`, and in all. */
int64_t count_between(const shape *counted, int32_t first, int32_t end);
int64_t count_of(const shape *counted);

size_t dense_bytes(tn_dtype dtype, const shape *of);

/* The length of an axis that is counted from the end, from 0. Past the first axis it is 1, as in
 * broadcasting. */
int64_t length_from_end(const shape *of, int32_t back);

bool same_shape(const shape *a, const shape *b);
bool broadcasts_to(const shape *small, const shape *large);

/* Turns one of ONNX's axes, which may count from the end, into one from 0 to rank - 1. */
int32_t checked_axis(int64_t axis, int32_t rank);

typedef struct shape_text {
    char chars[TN_MAX_RANK * 22 + 3];
} shape_text;

shape_text text_of_shape(const shape *described);
#define SHAPE_TEXT(described) text_of_shape(described).chars

typedef struct layout {
    int64_t offset;               /* In bytes. */
    int64_t strides[TN_MAX_RANK]; /* In elements. */
} layout;

/* Without gaps. `order` lists the axes from the outermost to the innermost. */
layout dense_layout(const shape *of, const int64_t *order);
layout row_major_layout(const shape *of);

/* Whether two layouts step alike through a shape, wherever they start. */
bool same_strides(const shape *of, const layout *a, const layout *b);
bool is_row_major(const shape *of, const layout *tested);

/* A host tensor that points into its arguments. With a NULL layout it is row-major. */
tn_tensor tensor_at(const void *data, tn_dtype dtype, const shape *of, const layout *placed);

#endif
