/* The @NAME@ backend for Tenon. It has one kernel so far: clip on contiguous f32 tensors. */
#include <tenon/kernel/clip.h>
#include <tenon/plugin.h>

/* The core has checked the call, so a kernel checks nothing. x and y may be the same memory. */
static tn_status clip_f32(const tn_call *call) {
    tn_clip_bound min = tn_clip_bound_of(call, TN_CLIP_MIN), max = tn_clip_bound_of(call, TN_CLIP_MAX);
    float low = (float)tn_clip_float_bound(&min, TN_F32), high = (float)tn_clip_float_bound(&max, TN_F32);
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tn_tensor_count(call->outputs[0]); i < count; i++) {
        float raised = x[i] < low || isnan(low) ? low : x[i];
        y[i] = raised > high || isnan(high) ? high : raised;
    }
    return TN_OK;
}

static const tn_kernel clip_kernel = {
    .size = sizeof(tn_kernel),
    .op = "clip",
    .version = 1,
    .dtypes = TN_DTYPES(TN_F32),
    .flags = TN_KERNEL_CONTIGUOUS, /* Other layouts go to the next backend. */
    .run = clip_f32,
};

static const tn_kernel *const kernels[] = {&clip_kernel, NULL};

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = "0.1.0",
    .kernels = kernels,
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
