// What matmul, linear and matmul_integer share: a naive gemm kernel, and describing an operand to cuBLAS.
#pragma once

#include <optional>

#include <tenon/kernel/axes.h>

#include "../engine/blas.h"
#include "../engine/map.cuh"
#include "../engine/workspace.cuh"

// An element of y, by its row-major position.
struct gemm_element {
    int64_t matrix, row, column;
};

struct gemm_indexer {
    fast_divider rows, columns;

    explicit gemm_indexer(const tn_product &axes) : rows(axes.m), columns(axes.n) {
    }

    DEVICE gemm_element locate(int64_t position) const {
        int64_t column = columns.divmod(&position);
        int64_t row = rows.divmod(&position);
        return {.matrix = position, .row = row, .column = column};
    }
};

// matmul_integer's zero points. An absent one is 0.
template <class A, class B>
struct zero_points {
    indexer<3> batch;
    int64_t a_stride, b_stride;
    void *of_a, *of_b;

    zero_points(const tn_product &axes, void *a_zero, void *b_zero)
        : batch(axes.zero_points), a_stride(axes.a_zero_stride), b_stride(axes.b_zero_stride), of_a(a_zero),
          of_b(b_zero) {
    }

    DEVICE A for_a(const gemm_element &element) const {
        return of_a ? at<A>(of_a, batch.locate(element.matrix)[1] + element.row * a_stride) : A{};
    }

    DEVICE B for_b(const gemm_element &element) const {
        return of_b ? at<B>(of_b, batch.locate(element.matrix)[2] + element.column * b_stride) : B{};
    }
};

// y[m, n] = sum over k of (a[m, k] - a_zero) (b[k, n] - b_zero), with a thread for each element of y. It is
// for wide integers, and for matrices that are too small or too large for cuBLAS.
template <class Y, class A, class B>
struct naive_gemm {
    gemm_indexer elements;
    indexer<3> batch;
    int64_t k;
    tn_matrix_strides y_strides, a_strides, b_strides;
    zero_points<A, B> zeros;
    void *y, *a, *b;

    template <class T>
    static DEVICE sum_type<Y> number(T value) {
        return static_cast<sum_type<Y>>(widen(value));
    }

    DEVICE void operator()(int64_t position) const {
        gemm_element element = elements.locate(position);
        offsets<3> start = batch.locate(element.matrix);
        sum_type<Y> a_zero = number(zeros.for_a(element));
        sum_type<Y> b_zero = number(zeros.for_b(element));

        sum_type<Y> acc = 0;
        for (int64_t i = 0; i < k; i++) {
            sum_type<Y> a_entry =
                number(at<A>(a, start[1] + element.row * a_strides.row + i * a_strides.column));
            sum_type<Y> b_entry =
                number(at<B>(b, start[2] + i * b_strides.row + element.column * b_strides.column));
            acc += (a_entry - a_zero) * (b_entry - b_zero);
        }

        at<Y>(y, start[0] + element.row * y_strides.row + element.column * y_strides.column) =
            narrow<Y>(static_cast<wide<Y>>(acc));
    }
};

template <class Y, class A, class B>
tn_status launch_naive_gemm(const tn_call *call, const tn_product &axes, void *a_zero = nullptr,
                            void *b_zero = nullptr) {
    naive_gemm<Y, A, B> kernel = {.elements = gemm_indexer(axes),
                                  .batch = indexer<3>(axes.batch),
                                  .k = axes.k,
                                  .y_strides = axes.y,
                                  .a_strides = axes.a,
                                  .b_strides = axes.b,
                                  .zeros = {axes, a_zero, b_zero},
                                  .y = call->outputs[0]->data,
                                  .a = call->inputs[0]->data,
                                  .b = call->inputs[1]->data};
    return launch_each(call, tn_tensor_count(call->outputs[0]), kernel);
}

inline bool suits_cublas(const tn_product &axes) {
    constexpr int64_t MIN_TERMS = 512;              // Multiply-adds in each matrix.
    constexpr int64_t MAX_LENGTH = INT32_MAX - 256; // cuBLAS takes ints, and a length may be padded.
    if (imax(imax(axes.m, axes.n), imax(axes.k, tn_loop_count(&axes.batch, 0))) > MAX_LENGTH)
        return false;
    return axes.k > 0 && axes.m * axes.n > MIN_TERMS / axes.k;
}

// One operand of a product: y, a or b, which are operands 0, 1 and 2 of the batch's loop.
struct matrices {
    void *data;
    int64_t rows, columns, size; // `size` is an element's.
    tn_matrix_strides strides;
    const tn_loop *batch;
    int operand;

    matrices transposed() const {
        return {data, columns, rows, size, {strides.column, strides.row}, batch, operand};
    }

    // From each matrix to the next, if that is one number of bytes and not negative.
    std::optional<int64_t> batch_stride() const {
        int64_t stride = batch->axes[0].stride[operand];
        int64_t expected = stride;
        for (int32_t axis = 0; axis < batch->rank; axis++) {
            if (batch->axes[axis].stride[operand] != expected || stride < 0)
                return {};
            expected *= batch->axes[axis].length;
        }
        return stride;
    }

    // The matrices in a dense copy: one, if the batch shares it.
    int64_t count() const {
        return batch_stride() == 0 ? 1 : tn_loop_count(batch, 0);
    }

    // To cuBLAS, which is column-major, a row-major matrix is its transpose. Gives that transpose, if the
    // rows are contiguous and cuBLAS can address them.
    std::optional<gemm_operand> by_rows() const {
        int64_t pitch = tn_row_pitch(rows, columns, strides.row, strides.column, size);
        if (pitch == 0 || pitch > INT32_MAX || !batch_stride())
            return {};
        return gemm_operand{data, static_cast<int>(pitch), false, *batch_stride() / size};
    }

    // Room for a row-major copy, with matrices of at least these sizes.
    gemm_operand reserve_copy(workspace_parts *workspace, int64_t padded_rows, int64_t pitch) const {
        return {workspace->take<char>(count() * padded_rows * pitch * size), static_cast<int>(pitch), false,
                count() > 1 ? padded_rows * pitch : 0};
    }

    // The map from these matrices, as operand 1, to their dense copy, as operand 0.
    map_problem beside(const gemm_operand &copy) const {
        map_problem problem = {.loop = {}, .buffers = {{copy.data, data}}};
        tn_loop_add(&problem.loop, columns, size, strides.column, 0, 0);
        tn_loop_add(&problem.loop, rows, copy.pitch * size, strides.row, 0, 0);

        int64_t stride = copy.batch_stride * size;
        for (int32_t axis = 0; stride != 0 && axis < batch->rank; axis++) {
            tn_loop_add(&problem.loop, batch->axes[axis].length, stride, batch->axes[axis].stride[operand], 0,
                        0);
            stride *= batch->axes[axis].length;
        }
        return problem;
    }
};

struct gemm_operands {
    matrices y, a, b;
};

inline gemm_operands operands_of(const tn_call *call, const tn_product &axes) {
    auto describe = [&](const tn_tensor *tensor, int64_t rows, int64_t columns, tn_matrix_strides strides,
                        int operand) {
        return matrices{tensor->data, rows,        columns, tn_dtype_size(tensor->dtype),
                        strides,      &axes.batch, operand};
    };
    return {.y = describe(call->outputs[0], axes.m, axes.n, axes.y, 0),
            .a = describe(call->inputs[0], axes.m, axes.k, axes.a, 1),
            .b = describe(call->inputs[1], axes.k, axes.n, axes.b, 2)};
}

// cuBLAS is column-major, so y = a b is asked for as y' = b' a'. The operands are still to be set.
inline gemm_problem gemm_for(const tn_product &axes, tn_dtype dtype, workspace_parts *workspace) {
    gemm_problem problem = {};
    problem.dtype = dtype;
    problem.m = static_cast<int>(axes.n);
    problem.n = static_cast<int>(axes.m);
    problem.k = static_cast<int>(axes.k);
    problem.count = static_cast<int>(tn_loop_count(&axes.batch, 0));

    problem.workspace_bytes = gemm_workspace_bytes(problem);
    problem.workspace = workspace->take<char>(problem.workspace_bytes);
    return problem;
}
