/* conv_integer's epilogue, from sums in i32 to y:
 *
 *   i32:    y = sum
 *   f32:    y = conv's epilogue of sum scale
 *   8 bits: y = saturate(round(sum scale + bias) + zero_point) */
#include "../../../engine/vec_bytes.h"
#include "../conv.h"

/* An absent input gives zeros. */
static void read_list(const tn_tensor *input, tn_dtype dtype, int64_t count, void *list) {
    memset(list, 0, (size_t)(count + LANES32) * sizeof(float));
    if (input)
        tile_convert(typed(tile_at(list, 0, sizeof(float)), dtype),
                     typed(tile_at(input->data, 0, tn_broadcast_stride(input, 0)), input->dtype), 1, count);
}

static bool are_small(const filter_terms *terms, int64_t filters) {
    vi32 small = SPLAT(vi32, -1);
    for (int64_t filter = 0; filter < filters; filter += LANES32) {
        const vf32 scales = (vf32)load(terms->scales + filter), biases = (vf32)load(terms->biases + filter);
        small &= (scales * scales < 0x1p-2F) & (biases * biases < 0x1p58F);
    }
    return !any_bit((vu8)~small);
}

filter_terms read_filter_terms(const tn_call *call, char *memory) {
    const int64_t filters = call->outputs[0]->shape[1], list_bytes = filter_terms_bytes(filters) / 4;
    filter_terms terms = {.offsets = (uint32_t *)memory,
                          .w_zeros = (uint32_t *)(memory + list_bytes),
                          .scales = (float *)(memory + 2 * list_bytes),
                          .biases = (float *)(memory + 3 * list_bytes)};

    const tn_tensor *bias = call->inputs[INTEGER_BIAS];
    const bool is_integer = bias && bias->dtype == TN_I32;
    read_list(is_integer ? bias : NULL, TN_I32, filters, terms.offsets);
    read_list(is_integer ? NULL : bias, TN_F32, filters, terms.biases);
    read_list(call->inputs[W_ZERO_POINT], TN_I32, filters, terms.w_zeros);
    read_list(call->inputs[SCALE], TN_F32, filters, terms.scales);
    terms.are_small = are_small(&terms, filters);
    return terms;
}

/* saturate(round(steps) + zero_point) in u8, for four vectors of values that fit i32. */
enum { PACKED_VECTORS = 4 };
ALWAYS_INLINE vu8 round_to_bytes(const vf32 steps[PACKED_VECTORS], int16_t zero_point) {
#ifdef X86
    native whole[PACKED_VECTORS];
    UNROLLED for (int i = 0; i < PACKED_VECTORS; i++) {
        whole[i] = X86(cvtps_epi32)(steps[i]);
    }
    const native zero = (native)SPLAT(vi16, zero_point);
    return in_lane_order(X86(packus_epi16)(X86(adds_epi16)(X86(packs_epi32)(whole[0], whole[1]), zero),
                                           X86(adds_epi16)(X86(packs_epi32)(whole[2], whole[3]), zero)));
#else
    return BY_LANE(vu8,
                   (uint8_t)tn_saturate((double)rintf(steps[i / LANES32][i % LANES32]) + zero_point, TN_U8));
#endif
}

/* NaN becomes 0, and a huge value one that still saturates. */
ALWAYS_INLINE vf32 bounded(vf32 steps) {
    steps = (vf32)((vi32)steps & (steps == steps));
    return max_f32(min_f32(steps, SPLAT(vf32, (float)INT16_MAX)), SPLAT(vf32, (float)INT16_MIN));
}

/* A run of pixels, from the filter that is next. */
typedef struct requantization {
    const filter_terms *terms;
    int64_t filter, pixels;
    row_view acc, y;
    int16_t zero_point;
    uint8_t flip; /* From u8 to y's dtype. */
} requantization;

/* 4, 2 or 1 vectors of filters, for as many pixels at a time as fill a vector of bytes. acc has rows to
 * spare, so the last step may reach past the run. */
ALWAYS_INLINE void requantize_filters(int vectors, int64_t filters, bool are_small, requantization *job) {
    const int step = PACKED_VECTORS / vectors;
    vu32 offsets[PACKED_VECTORS];
    vf32 scales[PACKED_VECTORS], biases[PACKED_VECTORS];
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
        offsets[j] = (vu32)load(job->terms->offsets + job->filter + j * LANES32);
        scales[j] = (vf32)load(job->terms->scales + job->filter + j * LANES32);
        biases[j] = (vf32)load(job->terms->biases + job->filter + j * LANES32);
    }

    for (int64_t pixel = 0; pixel < job->pixels; pixel += step) {
        vf32 steps[PACKED_VECTORS];
        UNROLLED for (int64_t i = 0; i < PACKED_VECTORS; i++) {
            const int64_t j = i % vectors;
            const vu32 sums = (vu32)load(from_row(job->acc, pixel + i / vectors).data + j * VECTOR_BYTES);
            steps[i] = __builtin_convertvector((vi32)(sums + offsets[j]), vf32) * scales[j] + biases[j];
            steps[i] = are_small ? steps[i] : bounded(steps[i]);
        }

        const vu8 bytes[2] = {round_to_bytes(steps, job->zero_point) ^ job->flip};
        UNROLLED for (int64_t i = 0; i < step; i++) {
            const char *part = (const char *)bytes + i * vectors * LANES32;
            if (i > 0 && pixel + i >= job->pixels)
                break;
            if (filters == (int64_t)vectors * LANES32)
                memcpy(from_row(job->y, pixel + i).data, part, (size_t)filters);
            else
                store_part(from_row(job->y, pixel + i).data, load(part), filters);
        }
    }

    job->filter += filters;
    job->acc.data += (int64_t)vectors * VECTOR_BYTES;
    job->y.data += filters;
}

/* y may be acc itself. */
static void requantize(const tn_call *call, const filter_terms *terms, const window_block *run, row_view acc,
                       row_view y) {
    const int64_t shift = -tn_integer_min(call->outputs[0]->dtype), end = run->channel + run->channels;
    requantization job = {.terms = terms,
                          .filter = run->channel,
                          .pixels = run->columns,
                          .acc = acc,
                          .y = y,
                          .zero_point = (int16_t)(zero_point_in(call->inputs[Y_ZERO_POINT]) + shift),
                          .flip = (uint8_t)shift};

    UNROLLED for (int halvings = 0; halvings < 3; halvings++) {
        const int vectors = PACKED_VECTORS >> halvings;
        const int64_t filters = (int64_t)vectors * LANES32;
        while (terms->are_small && job.filter + filters <= end)
            requantize_filters(vectors, filters, true, &job);
    }
    while (job.filter < end)
        requantize_filters(1, min(end - job.filter, LANES32), false, &job);
}

/* In place. With `scales`, the results are f32. */
static void finish_sums(const filter_terms *terms, const window_block *run, row_view acc, bool scales) {
    for (int64_t pixel = 0; pixel < run->columns; pixel++)
        for (int64_t done = 0; done < run->channels; done += LANES32) {
            char *place = from_row(acc, pixel).data + done * (int64_t)sizeof(int32_t);
            vi32 sums = (vi32)((vu32)load(place) + (vu32)load(terms->offsets + run->channel + done));
            vf32 scaled =
                __builtin_convertvector(sums, vf32) * (vf32)load(terms->scales + run->channel + done);
            store(place, scales ? (vu8)scaled : (vu8)sums);
        }
}

void store_sums(const tn_call *call, const filter_terms *terms, const window_block *run, row_view acc) {
    const tn_tensor *y = call->outputs[0];
    const tile target = nhwc_tile(y, ((const conv_plan *)call->plan)->shape.y, run);
    const int64_t size = tn_dtype_size(y->dtype);
    if (size == 1 && target.column_stride == 1) {
        requantize(call, terms, run, acc, (row_view){.data = target.data, .stride = target.row_stride});
        return;
    }

    if (size == 1)
        requantize(call, terms, run, acc, acc);
    else
        finish_sums(terms, run, acc, y->dtype == TN_F32);

    if (y->dtype == TN_F32)
        store_pixels(call, run, acc);
    else
        tile_copy(target, tile_of_rows(acc, size), run->columns, run->channels, size);
}
