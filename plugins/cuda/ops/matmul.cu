// Float products go through cuBLAS. Integers, and layouts that it cannot address, take one thread for each
// output.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"
#include "../engine/libraries.h"

namespace {

template <class Y, class A, class B>
struct multiplying {
    tn_product axes;
    void *y, *a, *b, *a_zero, *b_zero;

    template <class T>
    static DEVICE sum_type<Y> read(void *data, int64_t offset) {
        return data ? static_cast<sum_type<Y>>(widen(at<T>(data, offset))) : 0;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t own[TN_LOOP_OPERANDS], zeros[TN_LOOP_OPERANDS], column = index % axes.n,
                                                                row = index / axes.n % axes.m;
        tn_loop_offsets(&axes.batch, 0, index / axes.n / axes.m, own);
        tn_loop_offsets(&axes.zero_points, 0, index / axes.n / axes.m, zeros);
        sum_type<Y> p = read<A>(a_zero, zeros[1] + row * axes.a_zero_stride),
                    q = read<B>(b_zero, zeros[2] + column * axes.b_zero_stride), sum = 0;
        for (int64_t i = 0; i < axes.k; i++)
            sum += (read<A>(a, own[1] + row * axes.a.row + i * axes.a.column) - p) *
                   (read<B>(b, own[2] + i * axes.b.row + column * axes.b.column) - q);
        at<Y>(y, own[0] + row * axes.y.row + column * axes.y.column) = narrow<Y>(static_cast<wide<Y>>(sum));
    }
};

template <class Y, class A, class B>
tn_status multiply(const tn_call *call) {
    auto data = [&](uint32_t i) {
        return i < call->input_count && call->inputs[i] ? call->inputs[i]->data : nullptr;
    };
    multiplying<Y, A, B> kernel = {{}, call->outputs[0]->data, data(0), data(1), data(2), data(3)};
    tn_product_of(call, &kernel.axes);
    return launch_each(call, tn_tensor_count(call->outputs[0]), kernel);
}

// To cuBLAS, which is column-major, a row-major matrix is its transpose. A pitch of 0 means it cannot be
// described.
gemm_operand describe(int64_t rows, int64_t columns, tn_matrix_strides strides, int64_t apart, int64_t size) {
    int64_t by_rows = tn_row_pitch(rows, columns, strides.row, strides.column, size);
    int64_t pitch = by_rows ? by_rows : tn_row_pitch(columns, rows, strides.column, strides.row, size);
    return {nullptr, pitch <= INT32_MAX && apart >= 0 ? static_cast<int>(pitch) : 0, by_rows == 0,
            apart / size};
}

// y = a b is asked for as y' = b' a', on the innermost axis of the batch.
bool plan_gemm(const tn_call *call, const tn_product &axes, gemm_problem *to) {
    tn_dtype dtype = call->outputs[0]->dtype;
    const tn_loop_axis &batch = axes.batch.axes[0];
    int64_t size = tn_dtype_size(dtype);
    *to = {dtype,
           static_cast<int>(axes.n),
           static_cast<int>(axes.m),
           static_cast<int>(axes.k),
           static_cast<int>(batch.length),
           describe(axes.k, axes.n, axes.b, batch.stride[2], size),
           describe(axes.m, axes.k, axes.a, batch.stride[1], size),
           describe(axes.m, axes.n, axes.y, batch.stride[0], size)};
    return tn_dtype_is_float(dtype) && axes.k > 0 && (axes.m | axes.n | axes.k | batch.length) <= INT32_MAX &&
           to->left.pitch && to->right.pitch && to->result.pitch && !to->result.transposed;
}

tn_status prepare(const tn_call *call, tn_prepared *) {
    tn_product axes = {};
    gemm_problem problem;
    tn_product_of(call, &axes);
    return plan_gemm(call, axes, &problem) ? gemm_load(call) : TN_OK;
}

tn_status matmul(const tn_call *call) {
    tn_product axes = {};
    gemm_problem problem;
    tn_product_of(call, &axes);
    if (!plan_gemm(call, axes, &problem))
        return with_type<TN_I32, TN_I64, TN_FLOATS>(call->outputs[0]->dtype, [&](auto element) {
            using T = decltype(element);
            return multiply<T, T, T>(call);
        });
    for (int64_t outer = 0; outer < tn_loop_count(&axes.batch, 1); outer++) {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes.batch, 1, outer, offsets);
        problem.result.data = &at<char>(call->outputs[0]->data, offsets[0]);
        problem.right.data = &at<char>(call->inputs[0]->data, offsets[1]);
        problem.left.data = &at<char>(call->inputs[1]->data, offsets[2]);
        TRY(gemm_enqueue(call, problem));
    }
    return TN_OK;
}

tn_status matmul_integer(const tn_call *call) {
    return with_type<TN_I8, TN_U8>(call->inputs[0]->dtype, [&](auto a) {
        return with_type<TN_I8, TN_U8>(call->inputs[1]->dtype, [&](auto b) {
            return multiply<int32_t, decltype(a), decltype(b)>(call);
        });
    });
}

} // namespace

CUDA_KERNEL(matmul, prepare, matmul, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(matmul_integer, nullptr, matmul_integer, TN_I8, TN_U8);
