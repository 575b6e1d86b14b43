// The kernel takes its dtypes at run time: every thread branches alike, and there are many combinations.
#include "../engine/elements.cuh"

namespace {

struct cast_kernel {
    tn_loop loop;
    void *output, *input;
    tn_dtype output_dtype, input_dtype;

    DEVICE void operator()(int64_t index) const {
        int64_t offsets[TN_LOOP_OPERANDS];
        tn_loop_offsets(&loop, 0, index, offsets);
        tn_cast_element(&at<char>(output, offsets[0]), output_dtype, &at<char>(input, offsets[1]),
                        input_dtype);
    }
};

tn_status cast(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    cast_kernel kernel = {
        .loop = {}, .output = y->data, .input = x->data, .output_dtype = y->dtype, .input_dtype = x->dtype};
    tn_loop_add_all(&kernel.loop, y, x, nullptr, nullptr);
    tn_loop_sort(&kernel.loop, 0);
    tn_loop_merge(&kernel.loop);
    return launch_each(call, tn_loop_count(&kernel.loop, 0), kernel);
}

} // namespace

CUDA_KERNEL_OF_VERSION(cast, 2, nullptr, cast, TN_BOOL, TN_INTEGERS, TN_INTEGERS_16, TN_FLOATS);
