/* clip:      y = min(max(x, low), high)
 * clip_grad: dx = low < x < high ? dy : 0
 *
 * oneDNN turns NaN into the lower bound, multiplies a masked dy by zero, and on some CPUs flushes bf16
 * subnormals. So each chunk is scanned for such special values while it is in the cache, and their results
 * are computed again. */
#include <float.h>

#include <tenon/kernel/clip.h>

#include "../engine/chunks.h"

typedef struct clip_parameters {
    tn_dtype dtype;
    bool gradient, has_low, has_high;
    float low, high;
    bool special_bound; /* A bound is NaN or a bf16 subnormal, so every result must be computed again. */
    int64_t length;     /* For describe. */
} clip_parameters;

typedef struct clip_plan {
    chunking chunks;
    piece_primitives primitives; /* With tensor bounds, these only prove that oneDNN has the primitive. */
    clip_parameters clip;
} clip_plan;

/* A value that oneDNN may get wrong. */
static bool is_special(double value, tn_dtype dtype) {
    if (!isfinite(value))
        return true;
    return dtype == TN_BF16 && value != 0 && fabs(value) < FLT_MIN;
}

static bool is_special_bound(float bound, tn_dtype dtype) {
    return !isinf(bound) && is_special(bound, dtype);
}

/* During prepare a tensor has no data, so its bound is taken as `unbounded`. */
static float bound_value(const tn_clip_bound *bound, tn_dtype dtype, float unbounded) {
    if (bound->element_dtype && !bound->element)
        return unbounded;
    return (float)tn_clip_float_bound(bound, dtype);
}

static clip_parameters parameters_of(const tn_call *call) {
    tn_dtype dtype = call->inputs[0]->dtype;
    tn_clip_bound low = tn_clip_bound_of(call, TN_CLIP_MIN);
    tn_clip_bound high = tn_clip_bound_of(call, TN_CLIP_MAX);
    clip_parameters clip = {
        .dtype = dtype,
        .gradient = call->input_count == 4,
        .has_low = low.present,
        .has_high = high.present,
        .low = bound_value(&low, dtype, -INFINITY),
        .high = bound_value(&high, dtype, INFINITY),
    };
    clip.special_bound = is_special_bound(clip.low, dtype) || is_special_bound(clip.high, dtype);
    return clip;
}

static dnnl_status_t describe(primitive_setup setup, const void *parameters,
                              dnnl_primitive_desc_t *descriptor) {
    const clip_parameters *clip = parameters;
    memory_desc data = vector_layout(type_of(clip->dtype), clip->length);

    /* With a special bound every result is replaced, so any bounds that oneDNN accepts will do. */
    float low = 0;
    float high = 0;
    if (!clip->special_bound) {
        low = fminf(clip->low, clip->high);
        high = clip->high;
    }

    if (clip->gradient)
        return compat_clip_backward(setup, &data, low, high, descriptor);
    return compat_clip(setup, &data, low, high, descriptor);
}

#ifdef __x86_64__
#define FOR_EACH_ISA __attribute__((target_clones("arch=skylake-avx512", "avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

/* With the sign shifted out, infinities and NaNs are the largest bit patterns, and subnormals are the
 * smallest but for zero. These limits are shifted so too. */
#define F32_INFINITY (0x7f800000U << 1)
enum { BF16_INFINITY = 0x7f80 << 1, BF16_MIN_NORMAL = 0x0080 << 1 };

FOR_EACH_ISA static bool any_special_f32(const uint32_t *bits, int64_t count) {
    uint32_t max_bits = 0;
#pragma omp simd reduction(max : max_bits) simdlen(32)
    for (int64_t i = 0; i < count; i++) {
        uint32_t shifted = bits[i] << 1;
        max_bits = shifted > max_bits ? shifted : max_bits;
    }
    return max_bits >= F32_INFINITY;
}

FOR_EACH_ISA static bool any_special_bf16(const uint16_t *bits, int64_t count) {
    uint16_t max_bits = 0;
    uint16_t min_bits = UINT16_MAX;
#pragma omp simd reduction(max : max_bits) reduction(min : min_bits) simdlen(64)
    for (int64_t i = 0; i < count; i++) {
        uint16_t shifted = (uint16_t)(bits[i] << 1);
        uint16_t below = (uint16_t)(shifted - 1); /* Zero wraps to the top. */
        max_bits = shifted > max_bits ? shifted : max_bits;
        min_bits = below < min_bits ? below : min_bits;
    }
    return max_bits >= BF16_INFINITY || min_bits < BF16_MIN_NORMAL - 1;
}

static bool any_special(tn_dtype dtype, const void *values, int64_t count) {
    if (!values)
        return false;
    if (dtype == TN_F32)
        return any_special_f32(values, count);
    return any_special_bf16(values, count);
}

static bool has_special_input(const clip_parameters *clip, const row_piece *piece) {
    return any_special(clip->dtype, piece->a, piece->length) ||
           any_special(clip->dtype, piece->b, piece->length);
}

static double defined_gradient(const clip_parameters *clip, double x, double dy) {
    bool above_low = !clip->has_low || clip->low < x;
    bool below_high = !clip->has_high || x < clip->high;
    return above_low && below_high ? dy : 0;
}

static double defined_result(const clip_parameters *clip, double x, double dy) {
    if (clip->gradient)
        return defined_gradient(clip, x, dy);
    if (isnan(x) || isnan(clip->low) || isnan(clip->high))
        return NAN;
    if (x < clip->low)
        x = clip->low;
    if (x > clip->high)
        x = clip->high;
    return x;
}

static void correct_results(const clip_parameters *clip, const row_piece *piece) {
    int64_t size = tn_dtype_size(clip->dtype);
    for (int64_t offset = 0; offset < piece->length * size; offset += size) {
        double x = tn_load_float(piece->a + offset, clip->dtype);
        double dy = piece->b ? tn_load_float(piece->b + offset, clip->dtype) : 0;
        if (clip->special_bound || is_special(x, clip->dtype) || is_special(dy, clip->dtype))
            tn_store_float(piece->out + offset, clip->dtype, defined_result(clip, x, dy));
    }
}

static dnnl_status_t execute(const clip_parameters *clip, const row_piece *piece) {
    memory_desc data = vector_layout(type_of(clip->dtype), piece->length);
    int output_id = clip->gradient ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST;
    const argument arguments[] = {
        {.id = DNNL_ARG_SRC, .tensor = &data, .data = piece->a},
        {.id = DNNL_ARG_DIFF_DST, .tensor = &data, .data = piece->b},
        {.id = output_id, .tensor = &data, .data = piece->out},
        {0},
    };
    return primitive_execute(piece->primitive, arguments, piece->scratch);
}

/* The input must be scanned before it is overwritten, and copied if the corrections will need it. */
static dnnl_status_t run_in_place(const clip_parameters *clip, const row_piece *piece) {
    if (!clip->special_bound && !has_special_input(clip, piece))
        return execute(clip, piece);

    memcpy(piece->copy, piece->out, (size_t)(piece->length * tn_dtype_size(clip->dtype)));
    row_piece copied = *piece;
    if (piece->a == piece->out)
        copied.a = piece->copy;
    else
        copied.b = piece->copy;

    dnnl_status_t status = execute(clip, &copied);
    correct_results(clip, &copied);
    return status;
}

static dnnl_status_t run_piece(const row_piece *piece, const void *shared) {
    const clip_parameters *clip = shared;
    if (piece->a == piece->out || piece->b == piece->out)
        return run_in_place(clip, piece);

    /* Scanning afterwards is faster, since the primitive reads and writes memory at once and leaves its input
     * in the cache. */
    dnnl_status_t status = execute(clip, piece);
    if (clip->special_bound || has_special_input(clip, piece))
        correct_results(clip, piece);
    return status;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    clip_plan *plan = prepared->allocate_plan(prepared, sizeof *plan);
    if (!plan)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");

    plan->clip = parameters_of(call);
    const tn_tensor *dy = plan->clip.gradient ? call->inputs[1] : NULL;
    tn_status status = chunks_prepare(call, call->inputs[0], dy, &plan->chunks);
    if (status != TN_OK)
        return status;

    dnnl_status_t creation =
        chunks_create(call, &plan->chunks, describe, &plan->clip, &plan->clip.length, &plan->primitives);
    prepared->workspace_size = chunks_workspace(call, &plan->chunks, &plan->primitives);
    return translate_status(call, creation, "clip");
}

/* The bounds are part of a primitive. So with tensor bounds, each run creates its primitives, which oneDNN
 * caches. */
static dnnl_status_t run_with_tensor_bounds(const tn_call *call, const chunking *chunks) {
    clip_parameters clip = parameters_of(call);
    piece_primitives primitives;
    dnnl_status_t status = chunks_create(call, chunks, describe, &clip, &clip.length, &primitives);
    THEN(status, chunks_run(call, chunks, &primitives, run_piece, &clip));
    chunks_destroy(&primitives);
    return status;
}

static tn_status run(const tn_call *call) {
    const clip_plan *plan = call->plan;
    bool has_tensor_bound = call->inputs[call->input_count - 2] || call->inputs[call->input_count - 1];
    dnnl_status_t status;
    if (has_tensor_bound)
        status = run_with_tensor_bounds(call, &plan->chunks);
    else
        status = chunks_run(call, &plan->chunks, &plan->primitives, run_piece, &plan->clip);
    return translate_status(call, status, "clip");
}

static void release(const tn_host *host, void *instance, void *memory) {
    (void)host;
    (void)instance;
    clip_plan *plan = memory;
    chunks_destroy(&plan->primitives);
}

ONEDNN_KERNEL(clip, TN_BF16, TN_F32);
ONEDNN_KERNEL(clip_grad, TN_BF16, TN_F32);
