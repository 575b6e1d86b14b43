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

filter_terms read_filter_terms(const tn_call *call, char *memory) {
    const int64_t filters = call->outputs[0]->shape[1], list_bytes = filter_terms_bytes(filters) / 4;
    const filter_terms terms = {.offsets = (uint32_t *)memory,
                                .w_zeros = (uint32_t *)(memory + list_bytes),
                                .scales = (float *)(memory + 2 * list_bytes),
                                .biases = (float *)(memory + 3 * list_bytes)};

    const tn_tensor *bias = call->inputs[INTEGER_BIAS];
    const bool is_integer = bias && bias->dtype == TN_I32;
    read_list(is_integer ? bias : NULL, TN_I32, filters, terms.offsets);
    read_list(is_integer ? NULL : bias, TN_F32, filters, terms.biases);
    read_list(call->inputs[W_ZERO_POINT], TN_I32, filters, terms.w_zeros);
    read_list(call->inputs[SCALE], TN_F32, filters, terms.scales);
    return terms;
}

/* saturate(round(steps) + zero_point) in u8, for four vectors. No value is NaN. */
ALWAYS_INLINE vu8 round_to_bytes(const vf32 steps[4], int16_t zero_point) {
#ifdef X86
    /* Each conversion saturates, except that the first turns a huge value into the lowest. */
    native whole[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        whole[i] = X86(cvtps_epi32)(min_f32(steps[i], SPLAT(vf32, (float)INT16_MAX)));
    }
    const native zero = (native)SPLAT(vi16, zero_point);
    return in_lane_order(X86(packus_epi16)(X86(adds_epi16)(X86(packs_epi32)(whole[0], whole[1]), zero),
                                           X86(adds_epi16)(X86(packs_epi32)(whole[2], whole[3]), zero)));
#else
    return BY_LANE(vu8,
                   (uint8_t)tn_saturate((double)rintf(steps[i / LANES32][i % LANES32]) + zero_point, TN_U8));
#endif
}

/* One vector of filters, four pixels at a time. acc has rows to spare, so the last four may reach past the
 * run. */
ALWAYS_INLINE void requantize_vector(const tn_call *call, const filter_terms *terms, int64_t filter,
                                     int64_t lanes, row_view acc, int64_t pixels, row_view y) {
    const int64_t shift = -tn_integer_min(call->outputs[0]->dtype);
    const int16_t zero_point = (int16_t)(zero_point_in(call->inputs[Y_ZERO_POINT]) + shift);
    const vu32 offsets = (vu32)load(terms->offsets + filter);
    const vf32 scales = (vf32)load(terms->scales + filter), biases = (vf32)load(terms->biases + filter);

    for (int64_t pixel = 0; pixel < pixels; pixel += 4) {
        vf32 steps[4];
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            vi32 sums = (vi32)((vu32)load(from_row(acc, pixel + i).data) + offsets);
            steps[i] = __builtin_convertvector(sums, vf32) * scales + biases;
            steps[i] = (vf32)((vi32)steps[i] & (steps[i] == steps[i])); /* NaN becomes 0. */
        }

        const vu8 bytes[2] = {round_to_bytes(steps, zero_point) ^ (uint8_t)shift};
        UNROLLED for (int64_t i = 0; i < 4; i++) {
            const char *part = (const char *)bytes + i * LANES32;
            if (pixel + i >= pixels)
                break;
            if (lanes == LANES32)
                memcpy(from_row(y, pixel + i).data, part, LANES32);
            else
                store_part(from_row(y, pixel + i).data, load(part), lanes);
        }
    }
}

/* y may be acc itself. */
static void requantize(const tn_call *call, const filter_terms *terms, const window_block *run, row_view acc,
                       row_view y) {
    int64_t done = 0;
    for (; done + LANES32 <= run->channels; done += LANES32, acc.data += VECTOR_BYTES, y.data += LANES32)
        requantize_vector(call, terms, run->channel + done, LANES32, acc, run->columns, y);
    if (done < run->channels)
        requantize_vector(call, terms, run->channel + done, run->channels - done, acc, run->columns, y);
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
