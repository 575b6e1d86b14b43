/* The online softmax between attention's two gemms. For one row, and its scores S for a block of keys:
 *
 *   new_max = max(row_max, S)
 *   P       = exp(S - new_max)
 *   acc     = acc exp(row_max - new_max)
 *   row_sum = row_sum exp(row_max - new_max) + sum(P)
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

ALWAYS_INLINE void apply_masks(const softmax_row *row) {
    if (row->keep)
        masked_fill(row->scores, row->visible, row->keep, row->fill);

    if (row->mask && row->mask_is_boolean)
        masked_fill(row->scores, row->visible, row->mask, -INFINITY);
    else if (row->mask)
        add_mask(row->scores, row->visible, row->mask, row->softmax);
}

typedef struct exp_state {
    vreal new_max;
    char *p;
} exp_state;

/* A term_fn, which stores a vector of P and adds it to the sum. */
ALWAYS_INLINE void store_and_sum_exp(totals *acc, vreal score, vmask valid, int64_t index,
                                     const void *state) {
    const exp_state *row = state;
    vreal p = only_where(valid, exp_of_negative(score - row->new_max, 0));
    store_real(row->p + index * VECTOR_BYTES, p);
    acc->first += p;
}

static void online_softmax(const softmax_row *row) {
    real *row_max = (real *)row->row_max;
    real *row_sum = (real *)row->row_sum;

    /* The maximum starts finite, so that a score of -infinity gives a P of 0 even if all scores so far are
     * such. */
    if (row->is_first_block) {
        *row_max = -REAL_MAX;
        *row_sum = 0;
    }

    /* P is 0 for the keys that the causal mask hides. The pass below clears those in its last vector. */
    for (int64_t i = round_up(row->visible, LANES); i < row->band_keys; i += LANES)
        store_real(row->scores + i * REAL_SIZE, vsplat(0));
    if (row->visible == 0)
        return;

    apply_masks(row);
    const line_form form = {.length = row->visible};
    const line scores = contiguous_line(row->scores);
    exp_state state = {.new_max = max_of_line(form, scores, vsplat(*row_max), false), .p = row->scores};
    real block_sum = sum_line(form, scores, store_and_sum_exp, &state).first[0];

    /* Bring the earlier blocks to the new maximum. */
    if (!row->is_first_block && state.new_max[0] != *row_max) {
        real correction = exp_of_negative(*row_max - state.new_max, 0)[0];
        scale_rows((row_view){.data = row->acc}, 1, row->value_dim, correction);
        *row_sum *= correction;
    }
    *row_max = state.new_max[0];
    *row_sum += block_sum;
}

/* A row that sees no key gives zeros, unless the softmax is plain. A guarded softmax also zeroes NaN. */
ALWAYS_INLINE bool gives_zeros(real row_sum, int64_t softmax) {
    if (row_sum == 0)
        return softmax != TN_SOFTMAX_PLAIN;
    return isnan(row_sum) && softmax == TN_SOFTMAX_GUARDED;
}

static void normalize(row_view acc, const char *row_sums, int64_t count, int64_t width, int64_t softmax) {
    for (int64_t row = 0; row < count; row++) {
        real row_sum = ((const real *)row_sums)[row];
        if (gives_zeros(row_sum, softmax))
            memset(from_row(acc, row).data, 0, (size_t)width * REAL_SIZE);
        else
            scale_rows(from_row(acc, row), 1, width, 1 / row_sum);
    }
}

const attention_kernels PER_REAL(online_softmax_kernels) = {
    .scale_rows = scale_rows, .online_softmax = online_softmax, .normalize = normalize};
