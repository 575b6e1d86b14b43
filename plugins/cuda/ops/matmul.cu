// Float products go through cuBLAS. Integers, and layouts that it cannot address, take one thread for each
// output.
#include <tenon/kernel/axes.h>

#include "../engine/elements.cuh"
#include "../engine/libraries.h"

namespace {

template <class Y, class A, class B>
struct matmul_kernel {
    tn_product axes;
    void *y, *a, *b, *a_zero, *b_zero;

    template <class T>
    static DEVICE sum_type<Y> read(void *data, int64_t offset) {
        return data ? static_cast<sum_type<Y>>(widen(at<T>(data, offset))) : 0;
    }

    DEVICE void operator()(int64_t index) const {
        int64_t column = index % axes.n;
        int64_t row = index / axes.n % axes.m;
        int64_t matrix = index / axes.n / axes.m;
        int64_t offsets[TN_LOOP_OPERANDS], zero_offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&axes.batch, 0, matrix, offsets);
        tn_loop_offsets(&axes.zero_points, 0, matrix, zero_offsets);
        sum_type<Y> a_zero_point = read<A>(a_zero, zero_offsets[1] + row * axes.a_zero_stride);
        sum_type<Y> b_zero_point = read<B>(b_zero, zero_offsets[2] + column * axes.b_zero_stride);
        sum_type<Y> sum = 0;
        for (int64_t i = 0; i < axes.k; i++) {
            sum_type<Y> a_entry = read<A>(a, offsets[1] + row * axes.a.row + i * axes.a.column);
            sum_type<Y> b_entry = read<B>(b, offsets[2] + i * axes.b.row + column * axes.b.column);
            sum += (a_entry - a_zero_point) * (b_entry - b_zero_point);
        }
        at<Y>(y, offsets[0] + row * axes.y.row + column * axes.y.column) =
            narrow<Y>(static_cast<wide<Y>>(sum));
    }
};

void *input_data(const tn_call *call, uint32_t input) {
    if (input >= call->input_count || !call->inputs[input])
        return nullptr;
    return call->inputs[input]->data;
}

template <class Y, class A, class B>
tn_status multiply(const tn_call *call) {
    matmul_kernel<Y, A, B> kernel = {
        .axes = {},
        .y = call->outputs[0]->data,
        .a = input_data(call, 0),
        .b = input_data(call, 1),
        .a_zero = input_data(call, 2),
        .b_zero = input_data(call, 3),
    };
    tn_product_of(call, &kernel.axes);
    return launch_each(call, tn_tensor_count(call->outputs[0]), kernel);
}

// To cuBLAS, which is column-major, a row-major matrix is its transpose. A pitch of 0 means it cannot be
// described.
gemm_operand describe(int64_t rows, int64_t columns, tn_matrix_strides strides, int64_t batch_stride,
                      int64_t size) {
    int64_t pitch = tn_row_pitch(rows, columns, strides.row, strides.column, size);
    bool transposed = pitch == 0;
    if (transposed)
        pitch = tn_row_pitch(columns, rows, strides.column, strides.row, size);
    if (pitch > INT32_MAX || batch_stride < 0)
        pitch = 0;
    return {.data = nullptr,
            .pitch = static_cast<int>(pitch),
            .transposed = transposed,
            .batch_stride = batch_stride / size};
}

// y = a b is asked for as y' = b' a', on the innermost axis of the batch. False if cuBLAS cannot do it.
bool plan_gemm(const tn_call *call, const tn_product &axes, gemm_problem *problem) {
    tn_dtype dtype = call->outputs[0]->dtype;
    const tn_loop_axis &batch = axes.batch.axes[0];
    if (!tn_dtype_is_float(dtype) || axes.k == 0)
        return false;
    if (axes.m > INT32_MAX || axes.n > INT32_MAX || axes.k > INT32_MAX || batch.length > INT32_MAX)
        return false;
    int64_t size = tn_dtype_size(dtype);
    *problem = {
        .dtype = dtype,
        .m = static_cast<int>(axes.n),
        .n = static_cast<int>(axes.m),
        .k = static_cast<int>(axes.k),
        .count = static_cast<int>(batch.length),
        .left = describe(axes.k, axes.n, axes.b, batch.stride[2], size),
        .right = describe(axes.m, axes.k, axes.a, batch.stride[1], size),
        .result = describe(axes.m, axes.n, axes.y, batch.stride[0], size),
    };
    bool described = problem->left.pitch && problem->right.pitch && problem->result.pitch;
    return described && !problem->result.transposed;
}

tn_status prepare(const tn_call *call, tn_prepared *) {
    tn_product axes = {};
    tn_product_of(call, &axes);
    gemm_problem problem;
    bool uses_cublas = plan_gemm(call, axes, &problem);
    if (!uses_cublas)
        return TN_OK;
    return gemm_load(call);
}

tn_status matmul(const tn_call *call) {
    tn_product axes = {};
    tn_product_of(call, &axes);
    gemm_problem problem;
    bool uses_cublas = plan_gemm(call, axes, &problem);
    if (!uses_cublas)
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
