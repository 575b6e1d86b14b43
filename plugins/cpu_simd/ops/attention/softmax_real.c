/* The softmax between attention's two gemms, and the merging of partials:
 *
 *   max = the larger of the two maxes
 *   acc = the sum of each acc times exp(its max - max), and likewise for the sums
 */
#include "../../engine/real_math.h"
#include "../../engine/rows/passes.h"
#include "attention.h"

static void scale_rows(row_view rows, int64_t count, int64_t width, double scale) {
    for (int64_t row = 0; row < count; row++)
        for (int64_t i = 0; i < width; i += LANES) {
            char *values = from_row(rows, row).data + i * REAL_SIZE;
            store_lanes(values, load_lanes(values, width - i) * vsplat(scale), width - i);
        }
}

/* S = keep ? S : fill. The scores have room for whole vectors, here and below. */
ALWAYS_INLINE void masked_fill(char *scores, int64_t count, const char *keep, double fill) {
    for (int64_t i = 0; i < count; i += LANES, scores += VECTOR_BYTES) {
        vreal is_kept = load_lanes(keep + i * REAL_SIZE, count - i);
        store_real(scores, SELECT(is_kept == 0, vsplat(fill), load_real(scores)));
    }
}

/* S += mask. In a masked softmax, a mask of -infinity replaces the score, so that not even a NaN there
 * counts. The other kinds only add: their `hiding` is NaN, so the select never fires. */
ALWAYS_INLINE void add_mask(char *scores, int64_t count, const char *masks, int64_t softmax) {
    vreal hiding = vsplat(softmax == TN_SOFTMAX_MASKED ? -INFINITY : NAN);
    for (int64_t i = 0; i < count; i += LANES, scores += VECTOR_BYTES) {
        vreal mask = load_lanes(masks + i * REAL_SIZE, count - i);
        store_real(scores, SELECT(mask == hiding, mask, load_real(scores) + mask));
    }
}

ALWAYS_INLINE void apply_softcap(char *scores, int64_t count, real softcap) {
    for (int64_t i = 0; i < count; i += LANES, scores += VECTOR_BYTES)
        store_real(scores, softcap * vtanh(load_lanes(scores, count - i) / softcap));
}

ALWAYS_INLINE void apply_masks(const softmax_row *row) {
    const int64_t count = row->visible.end;
    if (row->softcap > 0)
        apply_softcap(row->scores, count, (real)row->softcap);
    if (row->keep)
        masked_fill(row->scores, count, row->keep, row->fill);

    if (row->mask && row->mask_is_boolean)
        masked_fill(row->scores, count, row->mask, -INFINITY);
    else if (row->mask)
        add_mask(row->scores, count, row->mask, row->softmax);

    for (int64_t i = 0; i < row->visible.first; i++)
        ((real *)row->scores)[i] = -INFINITY;
}

typedef struct exp_state {
    vreal max;
    char *p;
} exp_state;

/* A term_fn, which stores a vector of P and adds it to the sum. */
ALWAYS_INLINE void store_and_sum_exp(totals *acc, vreal score, vmask valid, int64_t index,
                                     const void *state) {
    const exp_state *row = state;
    vreal p = only_where(valid, exp_of_negative(score - row->max, 0));
    store_real(row->p + index * VECTOR_BYTES, p);
    acc->first += p;
}

static void softmax(const softmax_row *row) {
    const int64_t count = row->visible.end;
    real *statistics = (real *)row->statistics;

    /* The maximum starts finite, so that a score of -infinity gives a P of 0 even if all scores are such. */
    statistics[PARTIAL_MAX] = -REAL_MAX;
    statistics[PARTIAL_SUM] = 0;

    apply_masks(row);
    for (int64_t i = 0; row->is_hidden && i < row->band_keys; i++)
        row->is_hidden[i] = i >= count || ((const real *)row->scores)[i] == -INFINITY;

    /* P is 0 for the keys after the visible ones. The pass below clears those in its last vector. */
    for (int64_t i = round_up(count, LANES); i < row->band_keys; i += LANES)
        store_real(row->scores + i * REAL_SIZE, vsplat(0));
    if (count == 0)
        return;

    const line_form form = {.length = count};
    const line scores = contiguous_line(row->scores);
    exp_state state = {.max = max_of_line(form, scores, vsplat(-REAL_MAX), false), .p = row->scores};
    statistics[PARTIAL_SUM] = sum_line(form, scores, store_and_sum_exp, &state).first[0];
    statistics[PARTIAL_MAX] = state.max[0];
}

/* One of the two factors is exp(0), so only the partial with the lower maximum is scaled. */
static void merge(row_view earlier, row_view later, int64_t count, int64_t width) {
    for (int64_t row = 0; row < count; row++) {
        real *target = (real *)from_row(earlier, row).data;
        const real *lower = (const real *)from_row(later, row).data, *higher = target;
        if (lower[width + PARTIAL_MAX] > higher[width + PARTIAL_MAX]) {
            higher = lower;
            lower = target;
        }

        real largest = higher[width + PARTIAL_MAX];
        vreal factor = exp_of_negative(vsplat(lower[width + PARTIAL_MAX] - largest), 0);
        real sum = lower[width + PARTIAL_SUM] * factor[0] + higher[width + PARTIAL_SUM];
        for (int64_t i = 0; i < width; i += LANES) {
            vreal merged = madd(load_lanes((const char *)(lower + i), width - i), factor,
                                load_lanes((const char *)(higher + i), width - i));
            store_lanes((char *)(target + i), merged, width - i);
        }

        target[width + PARTIAL_MAX] = largest;
        target[width + PARTIAL_SUM] = sum;
    }
}

/* A row that sees no key gives zeros, unless the softmax is plain. A guarded softmax also zeroes NaN. */
ALWAYS_INLINE bool gives_zeros(real row_sum, int64_t softmax) {
    if (row_sum == 0)
        return softmax != TN_SOFTMAX_PLAIN;
    return isnan(row_sum) && softmax == TN_SOFTMAX_GUARDED;
}

static bool normalize(char *partial, int64_t width, int64_t softmax) {
    real row_sum = ((const real *)partial)[width + PARTIAL_SUM];
    if (gives_zeros(row_sum, softmax)) {
        memset(partial, 0, (size_t)width * REAL_SIZE);
        return false;
    }

    vreal inverse = vsplat(1 / row_sum);
    vmask is_nan = {0};
    for (int64_t i = 0; i < width; i += LANES) {
        vreal values = load_lanes(partial + i * REAL_SIZE, width - i) * inverse;
        is_nan |= ~(values <= INFINITY);
        store_lanes(partial + i * REAL_SIZE, values, width - i);
    }
    return row_sum > 0 && any_bit((vu8)is_nan);
}

const attention_kernels PER_REAL(attention_kernels) = {
    .scale_rows = scale_rows, .softmax = softmax, .merge = merge, .normalize = normalize};
