/* The steps between attention's two products. */
#include "../../engine/real_math.h"
#include "../../engine/rows/passes.h"
#include "attention.h"

static void scale_rows(row_view rows, int64_t count, int64_t width, double scale) {
    for (int64_t row = 0; row < count; row++)
        for (int64_t i = 0; i < width; i += LANES) {
            char *values = from_row(rows, row).data + i * REAL_SIZE;
            store_lanes(values, load_lanes(values, width - i) * all(scale), width - i);
        }
}

ALWAYS_INLINE void replace_scores(char *scores, int64_t count, const char *keep, double fill) {
    for (int64_t i = 0; i < count; i += LANES, scores += VECTOR_BYTES) {
        vreal is_kept = load_lanes(keep + i * REAL_SIZE, count - i);
        store_real(scores, SELECT(is_kept == 0, all(fill), load_real(scores)));
    }
}

/* In a masked softmax, minus infinity replaces the score, so that not even a NaN there counts. */
ALWAYS_INLINE void add_mask(char *scores, int64_t count, const char *masks, int64_t softmax) {
    vreal hiding = all(softmax == TN_SOFTMAX_MASKED ? -INFINITY : NAN);
    for (int64_t i = 0; i < count; i += LANES, scores += VECTOR_BYTES) {
        vreal mask = load_lanes(masks + i * REAL_SIZE, count - i);
        store_real(scores, SELECT(mask == hiding, mask, load_real(scores) + mask));
    }
}

typedef struct weighing {
    vreal largest;
    char *weights;
} weighing;

ALWAYS_INLINE void add_weight(totals *sums, vreal score, vmask valid, int64_t index, const void *state) {
    const weighing *row = state;
    vreal weight = only_where(valid, exp_of_negative(score - row->largest, 0));
    store_real(row->weights + index * VECTOR_BYTES, weight);
    sums->first += weight;
}

/* The maximum starts finite, so that hidden keys give weights of 0 even while no key has been seen. */
static void weigh(const query_state *query) {
    real *largest = (real *)query->largest, *total = (real *)query->total;
    if (query->is_first_block) {
        *largest = -REAL_MAX;
        *total = 0;
    }
    for (int64_t i = round_up(query->visible, LANES); i < query->keys; i += LANES)
        store_real(query->scores + i * REAL_SIZE, all(0));
    if (query->visible == 0)
        return;
    if (query->keep)
        replace_scores(query->scores, query->visible, query->keep, query->fill);
    if (query->mask && query->mask_is_boolean)
        replace_scores(query->scores, query->visible, query->mask, -INFINITY);
    else if (query->mask)
        add_mask(query->scores, query->visible, query->mask, query->softmax);
    const line_form form = {.length = query->visible};
    const line scores = contiguous_line(query->scores);
    weighing row = {.largest = largest_in_line(form, scores, all(*largest), false), .weights = query->scores};
    real block_total = sum_line(form, scores, add_weight, &row).first[0];
    if (!query->is_first_block && row.largest[0] != *largest) {
        real shrink = exp_of_negative(*largest - row.largest, 0)[0];
        scale_rows((row_view){.data = query->sums}, 1, query->value_width, shrink);
        *total *= shrink;
    }
    *largest = row.largest[0];
    *total += block_total;
}

static void finish(row_view sums, const char *row_totals, int64_t count, int64_t width, int64_t softmax) {
    for (int64_t row = 0; row < count; row++) {
        real total = ((const real *)row_totals)[row];
        bool is_zero =
            total == 0 ? softmax != TN_SOFTMAX_PLAIN : isnan(total) && softmax == TN_SOFTMAX_GUARDED;
        if (is_zero)
            memset(from_row(sums, row).data, 0, (size_t)width * REAL_SIZE);
        else
            scale_rows(from_row(sums, row), 1, width, 1 / total);
    }
}

const attention_kernels PER_REAL(attention_steps) = {
    .scale_rows = scale_rows, .weigh = weigh, .finish = finish};
