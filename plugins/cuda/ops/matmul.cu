// matmul, and linear: y = activation(x w + bias) + residual. Floats go to cuBLAS in one launch. An operand
// that it cannot address, such as attention's heads with their two batch axes, goes through a dense copy.
#include "../engine/activation.cuh"
#include "gemm.cuh"

namespace {

struct staged_operand {
    gemm_operand operand;
    std::optional<map_problem>
        copy; // From the original to the dense operand, if cuBLAS cannot address the original.
};

staged_operand stage_by_rows(const matrices &original, workspace_parts *workspace) {
    if (std::optional<gemm_operand> direct = original.by_rows())
        return {*direct, {}};
    gemm_operand dense = original.reserve_copy(workspace, original.rows, original.columns);
    return {dense, original.beside(dense)};
}

// A factor keeps whichever of its axes is nearer in memory as the contiguous one.
staged_operand stage_factor(const matrices &original, workspace_parts *workspace) {
    bool has_nearer_rows = tn_magnitude(original.strides.row) < tn_magnitude(original.strides.column);
    if (original.by_rows() || !has_nearer_rows)
        return stage_by_rows(original, workspace);
    staged_operand staged = stage_by_rows(original.transposed(), workspace);
    staged.operand.transposed = true;
    return staged;
}

map_problem reversed(map_problem problem) {
    std::swap(problem.buffers.data[0], problem.buffers.data[1]);
    for (tn_loop_axis &axis : problem.loop.axes)
        std::swap(axis.stride[0], axis.stride[1]);
    return problem;
}

// A problem for cuBLAS, and the copies around it.
struct staged_gemm {
    gemm_problem problem;
    staged_operand a, b, y;
};

staged_gemm stage_gemm(const tn_call *call, const tn_product &axes, workspace_parts *workspace) {
    const gemm_operands originals = operands_of(call, axes);
    staged_gemm staged = {.problem = gemm_for(axes, call->inputs[0]->dtype, workspace),
                          .a = stage_factor(originals.a, workspace),
                          .b = stage_factor(originals.b, workspace),
                          .y = stage_by_rows(originals.y, workspace)};
    staged.problem.has_f32_result = call->outputs[0]->dtype == TN_F32;
    staged.problem.left = staged.b.operand;
    staged.problem.right = staged.a.operand;
    staged.problem.result = staged.y.operand;
    return staged;
}

tn_status gemm_by_cublas(const tn_call *call, const tn_product &axes, tn_prepared *prepared) {
    workspace_parts workspace(call);
    const staged_gemm staged = stage_gemm(call, axes, &workspace);
    if (prepared) {
        prepared->workspace_size = workspace.size();
        return gemm_load(call);
    }

    if (staged.a.copy)
        TRY(copy_elements(call, *staged.a.copy, staged.problem.dtype));
    if (staged.b.copy)
        TRY(copy_elements(call, *staged.b.copy, staged.problem.dtype));
    TRY(gemm_enqueue(call, staged.problem));
    if (staged.y.copy)
        TRY(copy_elements(call, reversed(*staged.y.copy), call->outputs[0]->dtype));
    return TN_OK;
}

// Of the call's first two inputs.
tn_product gemm_axes_of(const tn_call *call) {
    tn_call factors = *call;
    factors.input_count = 2;
    tn_product axes = {};
    tn_product_of(&factors, &axes);
    return axes;
}

// With `prepared`, it only measures the workspace.
tn_status multiply(const tn_call *call, tn_prepared *prepared) {
    const tn_product axes = gemm_axes_of(call);
    if (tn_dtype_is_float(call->outputs[0]->dtype) && suits_cublas(axes))
        return gemm_by_cublas(call, axes, prepared);
    if (prepared)
        return TN_OK;
    return dispatch_dtype<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (sizeof(T) == 2)
            if (call->outputs[0]->dtype == TN_F32)
                return launch_naive_gemm<float, T, T>(call, axes);
        return launch_naive_gemm<T, T, T>(call, axes);
    });
}

struct linear_epilogue {
    bool has_bias, has_residual;
    int activation;

    template <class T>
    DEVICE T operator()(wide<T> product, T bias, T residual) const {
        wide<T> activated = activate(has_bias ? product + widen(bias) : product, activation);
        return narrow<T>(has_residual ? activated + widen(residual) : activated);
    }
};

// `products` has y's shape. y stands in for an absent term, and is read but ignored.
tn_status apply_epilogue(const tn_call *call, const tn_tensor *products, linear_epilogue epilogue) {
    const tn_tensor *y = call->outputs[0], *bias = call->inputs[2], *residual = call->inputs[3];
    map_problem problem = broadcast_problem(y, products, bias ? bias : y, residual ? residual : y);
    return dispatch_dtype<TN_FLOATS>(y->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, wide<T>, T, T>(call, problem, stateless<linear_epilogue>{epilogue});
    });
}

// A 16-bit product waits for its epilogue in f32, so that it is rounded once and cannot overflow on the way.
tn_status linear_through_f32(const tn_call *call, tn_prepared *prepared, linear_epilogue epilogue) {
    const tn_tensor *y = call->outputs[0];
    int64_t strides[TN_MAX_RANK], count = 1;
    for (int32_t axis = y->rank - 1; axis >= 0; count *= y->shape[axis--])
        strides[axis] = count;
    workspace_parts workspace(call);
    tn_tensor products = *y;
    products.dtype = TN_F32;
    products.strides = strides;
    products.data = workspace.take<float>(count);

    const tn_tensor *outputs[] = {&products};
    tn_call into_products = *call;
    into_products.outputs = outputs;
    into_products.workspace = prepared ? nullptr : workspace.take<char>(0);
    TRY(multiply(&into_products, prepared));
    if (!prepared)
        return apply_epilogue(call, &products, epilogue);
    prepared->workspace_size += workspace.size();
    return TN_OK;
}

// cuBLASLt adds a contiguous row of biases inside its gemm, where no operand needs a copy. Its activations do
// not keep our NaN or our accuracy.
tn_status try_gemm_with_bias(const tn_call *call, bool *is_enqueued) {
    const tn_tensor *bias = call->inputs[2];
    const tn_product axes = gemm_axes_of(call);
    bool is_one_row =
        tn_tensor_count(bias) == axes.n && tn_broadcast_stride(bias, 0) == tn_dtype_size(bias->dtype);
    if (!is_one_row || !suits_cublas(axes))
        return TN_OK;

    workspace_parts workspace(call);
    const staged_gemm staged = stage_gemm(call, axes, &workspace);
    if (staged.a.copy || staged.b.copy || staged.y.copy)
        return TN_OK;
    return gemm_enqueue_with_bias(call, staged.problem, bias->data, is_enqueued);
}

tn_status linear(const tn_call *call, tn_prepared *prepared) {
    const linear_epilogue epilogue = {.has_bias = call->inputs[2] != nullptr,
                                      .has_residual = call->inputs[3] != nullptr,
                                      .activation = static_cast<int>(call->params[TN_ACTIVATION].i)};
    const bool has_more_than_bias = epilogue.has_residual || epilogue.activation != TN_ACTIVATION_NONE;
    if (!epilogue.has_bias && !has_more_than_bias)
        return multiply(call, prepared);

    // Whether this works depends on addresses, so prepare reserves what the other ways need.
    bool is_enqueued = false;
    if (!prepared && !has_more_than_bias)
        TRY(try_gemm_with_bias(call, &is_enqueued));
    if (is_enqueued)
        return TN_OK;

    if (tn_dtype_size(call->outputs[0]->dtype) == 2)
        return linear_through_f32(call, prepared, epilogue);
    TRY(multiply(call, prepared));
    return prepared ? TN_OK : apply_epilogue(call, call->outputs[0], epilogue);
}

} // namespace

CUDA_KERNEL(matmul, multiply, as_run<multiply>, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(linear, linear, as_run<linear>, TN_FLOATS);
