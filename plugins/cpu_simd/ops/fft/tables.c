#include "tables.h"

int64_t computed_size(int64_t points) {
    int64_t rest = points;
    for (int64_t factor = 2; factor <= LARGEST_RADIX; factor++)
        while (rest % factor == 0)
            rest /= factor;
    if (rest == 1)
        return points;
    int64_t least = 2 * points - 1, best = INT64_MAX;
    for (int64_t fives = 1; fives < least; fives *= 5)
        for (int64_t odd = fives; odd < least; odd *= 3) {
            int64_t size = odd;
            while (size < least)
                size *= 2;
            best = lesser(best, size);
        }
    return best;
}

/* At a multiple of 64 bytes. */
static int64_t add_table(fft_plan *plan, int64_t length) {
    int64_t start = plan->table_length;
    plan->table_length += round_up(length, 8);
    return start;
}

/* The first pass has no twiddles, so it takes the largest radix. A last 2 is avoided by two 4s. */
static int64_t next_radix(int64_t rest) {
    for (int64_t prime = LARGEST_RADIX; prime > 5; prime -= 2)
        if (rest % prime == 0 && prime % 3 != 0 && prime % 5 != 0)
            return prime;
    int twos = __builtin_ctzll((uint64_t)rest);
    if (twos >= 3 && twos != 4)
        return 8;
    if (rest % 5 == 0)
        return 5;
    if (twos > 0)
        return twos == 1 ? 2 : 4;
    return 3;
}

static void choose_passes(fft_plan *plan, fft_passes *chosen, int64_t size) {
    chosen->size = size;
    for (int64_t span = 1; span < size;) {
        int64_t radix = next_radix(size / span);
        fft_pass *pass = &chosen->passes[chosen->count++];
        *pass = (fft_pass){.radix = radix, .span = span, .twiddles = add_table(plan, span * (radix - 1))};
        pass->roots = add_table(plan, radix);
        span *= radix;
    }
}

void place_tables(fft_plan *plan, int64_t lanes) {
    int64_t width = 1;
    if (plan->as_matrix)
        for (width = (int64_t)sqrt((double)plan->size); plan->size % width != 0;)
            width--;
    choose_passes(plan, &plan->down, plan->size / width);
    choose_passes(plan, &plan->across, width);
    if (plan->as_matrix) {
        plan->lane_twiddles = add_table(plan, plan->down.size * lanes);
        plan->block_twiddles = add_table(plan, plan->down.size * divide_up(width, lanes));
    }
    if (takes_pairs(plan))
        plan->pair_twiddles = add_table(plan, plan->points / 2 + 1);
    if (plan->size != plan->points) {
        plan->chirp = add_table(plan, plan->points);
        plan->filter = add_table(plan, plan->size);
    }
}

/* Writes exp(-2 pi i k / n) to two places, which count reals. The angle is folded into the first eighth of a
 * turn, where it is accurate. */
static void set_root(fft_plan *plan, tn_dtype dtype, int64_t re_place, int64_t im_place, int64_t k,
                     int64_t n) {
    int64_t eighths = 8 * (k % n);
    bool is_lower_half = eighths > 4 * n;
    eighths = is_lower_half ? 8 * n - eighths : eighths;
    bool is_left = eighths > 2 * n;
    eighths = is_left ? 4 * n - eighths : eighths;
    bool is_steep = eighths > n;
    double sine, cosine;
    sincos(M_PI_4 * (double)(is_steep ? 2 * n - eighths : eighths) / (double)n, is_steep ? &cosine : &sine,
           is_steep ? &sine : &cosine);
    tn_store_float(plan->tables + re_place * tn_dtype_size(dtype), dtype, is_left ? -cosine : cosine);
    tn_store_float(plan->tables + im_place * tn_dtype_size(dtype), dtype, is_lower_half ? sine : -sine);
}

static void set_entry(fft_plan *plan, tn_dtype dtype, int64_t entry, int64_t k, int64_t n) {
    set_root(plan, dtype, 2 * entry, 2 * entry + 1, k, n);
}

static void fill_passes(fft_plan *plan, tn_dtype dtype, const fft_passes *chosen) {
    for (const fft_pass *pass = chosen->passes; pass < chosen->passes + chosen->count; pass++) {
        for (int64_t i = 0; i < pass->radix; i++)
            set_entry(plan, dtype, pass->roots + i, i, pass->radix);
        for (int64_t k = 0; k < pass->span; k++)
            for (int64_t i = 1; i < pass->radix; i++)
                set_entry(plan, dtype, pass->twiddles + k * (pass->radix - 1) + i - 1, i * k,
                          pass->radix * pass->span);
    }
}

void fill_tables(fft_plan *plan, tn_dtype real_dtype, int64_t lanes) {
    fill_passes(plan, real_dtype, &plan->down);
    fill_passes(plan, real_dtype, &plan->across);
    for (int64_t k = 0; plan->as_matrix && k < plan->down.size; k++) {
        int64_t vector = 2 * (plan->lane_twiddles + k * lanes);
        for (int64_t lane = 0; lane < lanes; lane++)
            set_root(plan, real_dtype, vector + lane, vector + lanes + lane, k * lane, plan->size);
        for (int64_t left = 0; left < plan->across.size; left += lanes)
            set_entry(plan, real_dtype, plan->block_twiddles + left / lanes * plan->down.size + k, k * left,
                      plan->size);
    }
    for (int64_t k = 0; takes_pairs(plan) && k <= plan->points / 2; k++)
        set_entry(plan, real_dtype, plan->pair_twiddles + k, k, plan->n);
    for (int64_t j = 0, square = 0; plan->size != plan->points && j < plan->points; j++) {
        set_entry(plan, real_dtype, plan->chirp + j, square, 2 * plan->points);
        square = (square + 2 * j + 1) % (2 * plan->points);
    }
}
