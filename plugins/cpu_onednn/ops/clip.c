/* clip and clip_grad. oneDNN turns NaN into the lower bound, multiplies a masked dy by zero, and on some CPUs
 * flushes bf16 subnormals. So each chunk is scanned for such values while it is in the cache, and those are
 * put right. */
#include <float.h>

#include <tenon/kernel/clip.h>

#include "../engine/chunks.h"

typedef struct clipping {
    tn_dtype dtype;
    bool gradient, has_low, has_high;
    float low, high;
    bool awkward_bound; /* Every element needs putting right. */
    int64_t length;     /* For describe. */
} clipping;

typedef struct plan {
    chunking cut;
    primitives fixed; /* For tensor bounds, these only prove that oneDNN has the primitive. */
    clipping how;
} plan;

static bool is_awkward(double value, tn_dtype dtype) {
    return !isfinite(value) || (dtype == TN_BF16 && value != 0 && fabs(value) < FLT_MIN);
}

/* Before run, a tensor's bound is taken as absent. */
static clipping clipping_of(const tn_call *call) {
    clipping how = {.dtype = call->inputs[0]->dtype, .gradient = call->input_count == 4};
    tn_clip_bound low = tn_clip_bound_of(call, TN_CLIP_MIN), high = tn_clip_bound_of(call, TN_CLIP_MAX);
    how.has_low = low.present;
    how.has_high = high.present;
    how.low = low.element_dtype && !low.element ? -INFINITY : (float)tn_clip_float_bound(&low, how.dtype);
    how.high = high.element_dtype && !high.element ? INFINITY : (float)tn_clip_float_bound(&high, how.dtype);
    how.awkward_bound = (!isinf(how.low) && is_awkward(how.low, how.dtype)) ||
                        (!isinf(how.high) && is_awkward(how.high, how.dtype));
    return how;
}

static dnnl_status_t describe(recipe with, const void *what, dnnl_primitive_desc_t *made) {
    const clipping *how = what;
    form data = vector_form(type_of(how->dtype), how->length);
    float high = how->awkward_bound ? 0 : how->high, low = how->awkward_bound ? 0 : fminf(how->low, high);
    return (how->gradient ? compat_clip_backward : compat_clip)(with, &data, low, high, made);
}

#ifdef __x86_64__
#define FOR_EACH_ISA __attribute__((target_clones("arch=skylake-avx512", "avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

/* With the sign shifted out, infinities and NaNs are the largest patterns, and subnormals the smallest but
 * zero. */
FOR_EACH_ISA static bool any_awkward_f32(const uint32_t *bits, int64_t count) {
    uint32_t largest = 0;
#pragma omp simd reduction(max : largest) simdlen(32)
    for (int64_t i = 0; i < count; i++)
        largest = bits[i] << 1 > largest ? bits[i] << 1 : largest;
    return largest >= 0xff000000;
}

FOR_EACH_ISA static bool any_awkward_bf16(const uint16_t *bits, int64_t count) {
    uint16_t largest = 0, smallest = UINT16_MAX;
#pragma omp simd reduction(max : largest) reduction(min : smallest) simdlen(64)
    for (int64_t i = 0; i < count; i++) {
        uint16_t shifted = (uint16_t)(bits[i] << 1), below = (uint16_t)(shifted - 1);
        largest = shifted > largest ? shifted : largest;
        smallest = below < smallest ? below : smallest;
    }
    return largest >= 0xff00 || smallest < 0xff;
}

static bool any_awkward(const clipping *how, const void *values, int64_t count) {
    return values &&
           (how->dtype == TN_F32 ? any_awkward_f32(values, count) : any_awkward_bf16(values, count));
}

static double defined_result(const clipping *how, double x, double dy) {
    if (how->gradient)
        return (!how->has_low || how->low < x) && (!how->has_high || x < how->high) ? dy : 0;
    if (isnan(x) || isnan(how->low) || isnan(how->high))
        return NAN;
    x = x < how->low ? how->low : x;
    return x > how->high ? how->high : x;
}

static void put_right(const clipping *how, const piece *one) {
    int64_t size = tn_dtype_size(how->dtype);
    for (int64_t at = 0; at < one->length * size; at += size) {
        double x = tn_load_float(one->a + at, how->dtype),
               dy = one->b ? tn_load_float(one->b + at, how->dtype) : 0;
        if (how->awkward_bound || is_awkward(x, how->dtype) || is_awkward(dy, how->dtype))
            tn_store_float(one->out + at, how->dtype, defined_result(how, x, dy));
    }
}

static dnnl_status_t run_piece(const piece *given, const void *shared) {
    const clipping *how = shared;
    piece one = *given;
    /* In place, the input must be scanned first, and kept if it will be needed. Otherwise scanning afterwards
     * is faster, since the primitive reads and writes memory at once and leaves its input in the cache. */
    const char **overwritten = one.a == one.out ? &one.a : one.b == one.out ? &one.b : NULL;
    bool dirty =
        how->awkward_bound ||
        (overwritten && (any_awkward(how, one.a, one.length) || any_awkward(how, one.b, one.length)));
    if (dirty && overwritten)
        *overwritten = memcpy(one.copy, one.out, (size_t)(one.length * tn_dtype_size(how->dtype)));
    form data = vector_form(type_of(how->dtype), one.length);
    const argument arguments[] = {{DNNL_ARG_SRC, &data, one.a},
                                  {DNNL_ARG_DIFF_DST, &data, one.b},
                                  {how->gradient ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST, &data, one.out},
                                  {0}};
    dnnl_status_t status = primitive_execute(one.primitive, arguments, one.scratch);
    if (dirty ||
        (!overwritten && (any_awkward(how, one.a, one.length) || any_awkward(how, one.b, one.length))))
        put_right(how, &one);
    return status;
}

static tn_status prepare(const tn_call *call, tn_prepared *prepared) {
    plan *made = prepared->allocate_plan(prepared, sizeof *made);
    if (!made)
        return tn_fail(call->host, TN_OUT_OF_MEMORY, "out of memory");
    made->how = clipping_of(call);
    tn_status status =
        chunks_prepare(call, call->inputs[0], made->how.gradient ? call->inputs[1] : NULL, &made->cut);
    if (status == TN_OK)
        status = translate(
            call, chunks_create(call, &made->cut, describe, &made->how, &made->how.length, &made->fixed),
            "clip");
    prepared->workspace_size = chunks_workspace(call, &made->cut, &made->fixed);
    return status;
}

/* Bounds are part of a primitive, so tensor bounds take theirs at each run from oneDNN's own bounded cache.
 */
static tn_status run(const tn_call *call) {
    const plan *made = call->plan;
    if (!call->inputs[call->input_count - 2] && !call->inputs[call->input_count - 1])
        return translate(call, chunks_run(call, &made->cut, &made->fixed, run_piece, &made->how), "clip");
    clipping how = clipping_of(call);
    primitives now;
    dnnl_status_t status = chunks_create(call, &made->cut, describe, &how, &how.length, &now);
    THEN(status, chunks_run(call, &made->cut, &now, run_piece, &how));
    chunks_destroy(&now);
    return translate(call, status, "clip");
}

static void release(const tn_host *host, void *instance, void *made) {
    (void)host;
    (void)instance;
    chunks_destroy(&((plan *)made)->fixed);
}

ONEDNN_KERNEL(clip, TN_BF16, TN_F32);
ONEDNN_KERNEL(clip_grad, TN_BF16, TN_F32);
