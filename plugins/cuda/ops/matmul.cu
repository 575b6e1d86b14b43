// matmul and linear. Floats go to cuBLAS in one launch. An operand that it cannot address, such as
// attention's heads with their two batch axes, goes through a dense copy.
#include "../engine/activation.cuh"
#include "product.cuh"

namespace {

struct staged_operand {
    gemm_operand operand;
    std::optional<map_problem> copy; // To the dense one, if there is one.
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

tn_status multiply_by_cublas(const tn_call *call, const tn_product &axes, tn_prepared *prepared) {
    tn_dtype dtype = call->inputs[0]->dtype;
    workspace_parts workspace(call);
    product_operands originals = operands_of(call, axes);
    gemm_problem problem = gemm_for(axes, dtype, &workspace);
    problem.has_f32_result = call->outputs[0]->dtype == TN_F32;
    staged_operand a = stage_factor(originals.a, &workspace);
    staged_operand b = stage_factor(originals.b, &workspace);
    staged_operand y = stage_by_rows(originals.y, &workspace);
    if (prepared) {
        prepared->workspace_size = workspace.size();
        return gemm_load(call);
    }
    if (a.copy)
        TRY(copy_elements(call, *a.copy, dtype));
    if (b.copy)
        TRY(copy_elements(call, *b.copy, dtype));
    problem.left = b.operand;
    problem.right = a.operand;
    problem.result = y.operand;
    TRY(gemm_enqueue(call, problem));
    return y.copy ? copy_elements(call, reversed(*y.copy), call->outputs[0]->dtype) : TN_OK;
}

// Of the first two inputs. With `prepared`, it only measures the workspace.
tn_status multiply(const tn_call *call, tn_prepared *prepared) {
    tn_call factors = *call;
    factors.input_count = 2;
    tn_product axes = {};
    tn_product_of(&factors, &axes);
    if (tn_dtype_is_float(call->outputs[0]->dtype) && suits_cublas(axes))
        return multiply_by_cublas(call, axes, prepared);
    if (prepared)
        return TN_OK;
    return with_type<TN_I32, TN_I64, TN_FLOATS>(call->inputs[0]->dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (sizeof(T) == 2)
            if (call->outputs[0]->dtype == TN_F32)
                return multiply_plainly<float, T, T>(call, axes);
        return multiply_plainly<T, T, T>(call, axes);
    });
}

struct layer_ending {
    bool has_bias, has_residual;
    int activation;

    template <class T>
    DEVICE T operator()(wide<T> product, T bias, T residual) const {
        wide<T> activated = activate(has_bias ? product + widen(bias) : product, activation);
        return narrow<T>(has_residual ? activated + widen(residual) : activated);
    }
};

// `products` has y's shape. y stands in for an absent term, and is ignored there.
tn_status apply_ending(const tn_call *call, const tn_tensor *products, layer_ending ending) {
    const tn_tensor *y = call->outputs[0], *bias = call->inputs[2], *residual = call->inputs[3];
    map_problem problem = broadcast_problem(y, products, bias ? bias : y, residual ? residual : y);
    return with_type<TN_FLOATS>(y->dtype, [&](auto element) {
        using T = decltype(element);
        return map<T, wide<T>, T, T>(call, problem, plainly<layer_ending>{ending});
    });
}

// A 16-bit product waits for its ending in f32, so that it is rounded once and cannot overflow on the way.
tn_status linear_through_f32(const tn_call *call, tn_prepared *prepared, layer_ending ending) {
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
        return apply_ending(call, &products, ending);
    prepared->workspace_size += workspace.size();
    return TN_OK;
}

tn_status linear(const tn_call *call, tn_prepared *prepared) {
    layer_ending ending = {call->inputs[2] != nullptr, call->inputs[3] != nullptr,
                           static_cast<int>(call->params[TN_ACTIVATION].i)};
    if (!ending.has_bias && !ending.has_residual && ending.activation == TN_ACTIVATION_NONE)
        return multiply(call, prepared);
    if (tn_dtype_size(call->outputs[0]->dtype) == 2)
        return linear_through_f32(call, prepared, ending);
    TRY(multiply(call, prepared));
    return prepared ? TN_OK : apply_ending(call, call->outputs[0], ending);
}

} // namespace

CUDA_KERNEL(matmul, multiply, as_run<multiply>, TN_I32, TN_I64, TN_FLOATS);
CUDA_KERNEL(linear, linear, as_run<linear>, TN_FLOATS);
