/* The @NAME@ backend for Tenon. It starts with a kernel for clip on contiguous f32 tensors. */
#include <tenon/kernel/clip.h>
#include <tenon/kernel/convert.h>
#include <tenon/plugin.h>

/* y = min(max(x, low), high), where NaN wins. The core has checked the call, so a kernel checks nothing. x
 * and y may be the same memory. */
static tn_status clip_f32(const tn_call *call) {
    tn_clip_bound min = tn_clip_bound_of(call, TN_CLIP_MIN);
    tn_clip_bound max = tn_clip_bound_of(call, TN_CLIP_MAX);
    float low = (float)tn_clip_float_bound(&min, TN_F32);
    float high = (float)tn_clip_float_bound(&max, TN_F32);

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

#if WITH_OP
/* ---- An operator of @NAME@'s own. Its definition says what a call may be, and what it must give. ---- */

static const tn_schema hard_swish_schema = {
    .size = sizeof(tn_schema),
    .version = 1,
    .name = "@NAME@.hard_swish",
    .summary = "x * clip(x + 3, 0, 6) / 6",
    .dtypes = TN_DTYPES(TN_FLOATS),
    .inputs = TN_FIELDS(TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "any shape")),
    .outputs = TN_FIELDS(TN_FIELD(.name = "y", .summary = "like x")),
};

/* Gives each output its dtype and shape. To refuse a call, return tn_fail(call->host, TN_INVALID_ARGUMENT,
 * ...). */
static tn_status resolve_hard_swish(tn_resolution *call) {
    tn_output_like(&call->outputs[0], call->inputs[0]);
    return TN_OK;
}

/* Every kernel is compared with this reference, so keep it plain. It also serves the calls that no kernel
 * takes. */
static tn_status hard_swish_reference(const tn_call *call) {
    const tn_tensor *x = call->inputs[0];
    const tn_tensor *y = call->outputs[0];
    for (int64_t i = 0, count = tn_tensor_count(y); i < count; i++) {
        double value = tn_load_float(tn_element_at(x, i), x->dtype);
        double gate = fmin(fmax(value + 3, 0), 6) / 6;
        tn_store_float(tn_element_at(y, i), y->dtype, value * gate);
    }
    return TN_OK;
}

static const tn_operator hard_swish_operator = {
    .size = sizeof(tn_operator),
    .schema = &hard_swish_schema,
    .resolve = resolve_hard_swish,
    .reference = hard_swish_reference,

    /* Conformance makes its cases from these samples. T is the dtype under test. The first looks closely at
     * the bend, and the second far from it. */
    .samples = TN_SAMPLES(
        TN_SAMPLE(.call = "T[4,37]", .flags = TN_SAMPLE_ANY_SHAPE | TN_SAMPLE_NAN, .low = -8, .high = 8),
        TN_SAMPLE(.call = "T[1001]", .flags = TN_SAMPLE_ANY_SIZE, .low = -1e4, .high = 1e4)),

    /* In epsilons of the dtype. That leaves room for a few roundings, in any order. */
    .relative_error = 4,
    .absolute_error = 4,

    .benchmark = "T[1048576]",
};

/* ---- A kernel for it, like one for any other operator. Other plugins may offer theirs. ---- */

static tn_status hard_swish_f32(const tn_call *call) {
    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    for (int64_t i = 0, count = tn_tensor_count(call->outputs[0]); i < count; i++) {
        float shifted = x[i] + 3;
        float raised = shifted > 0 ? shifted : 0;
        float clipped = raised < 6 ? raised : 6;
        y[i] = x[i] * (clipped / 6);
    }
    return TN_OK;
}

static const tn_kernel hard_swish_kernel = {
    .size = sizeof(tn_kernel),
    .op = "@NAME@.hard_swish",
    .version = 1,
    .dtypes = TN_DTYPES(TN_F32),
    .flags = TN_KERNEL_CONTIGUOUS,
    .run = hard_swish_f32,
};

static const tn_operator *const operators[] = {&hard_swish_operator, NULL};
static const tn_kernel *const kernels[] = {&clip_kernel, &hard_swish_kernel, NULL};
#else
static const tn_kernel *const kernels[] = {&clip_kernel, NULL};
#endif

static const tn_plugin plugin = {
    .size = sizeof(tn_plugin),
    .abi_version = TN_ABI_VERSION,
    .version = "0.1.0",
    .kernels = kernels,
    .flags = TN_PLUGIN_SHARES_PLANS, /* Remove this if a plan remembers anything of a constant's values. */
#if WITH_OP
    .vendor = "@NAME@",
    .operators = operators,
#endif
};

const tn_plugin *tn_plugin_entry(uint32_t oldest_abi, uint32_t newest_abi) {
    return tn_plugin_offer(&plugin, oldest_abi, newest_abi);
}
