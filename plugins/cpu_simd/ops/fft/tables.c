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
            best = min(best, size);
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

/* The passes that a transform of `whole` points has from the span `first` up to the span `end`. */
static void choose_passes(fft_plan *plan, fft_passes *chosen, int64_t whole, int64_t first, int64_t end) {
    chosen->size = end / first;
    for (int64_t span = 1; span < chosen->size;) {
        int64_t radix = next_radix(whole / (first * span));
        fft_pass *pass = &chosen->passes[chosen->count++];
        *pass = (fft_pass){.radix = radix, .span = span, .twiddles = add_table(plan, span * (radix - 1))};
        pass->roots = add_table(plan, radix);
        span *= radix;
    }
}

/* The span, between two passes, at which the columns and rows fill the fewest vectors. */
static int64_t height_between_passes(int64_t size, int64_t lanes) {
    int64_t best_height = next_radix(size), fewest_vectors = INT64_MAX;
    for (int64_t height = next_radix(size); height < size; height *= next_radix(size / height)) {
        int64_t width = size / height;
        int64_t vectors = height * divide_up(width, lanes) + width * divide_up(height, lanes);
        if (vectors < fewest_vectors || (vectors == fewest_vectors && height * best_height < size)) {
            best_height = height;
            fewest_vectors = vectors;
        }
    }
    return best_height;
}

static void place_matrix(fft_plan *plan, int64_t lanes) {
    int64_t height = height_between_passes(plan->size, lanes);
    choose_passes(plan, &plan->down, plan->size, 1, height);
    choose_passes(plan, &plan->across, plan->size, height, plan->size);
    plan->lane_twiddles = add_table(plan, round_up(height, lanes) * (plan->across.size - 1));
}

static void place_long_matrix(fft_plan *plan) {
    int64_t width = (int64_t)sqrt((double)plan->size);
    while (plan->size % width != 0)
        width--;
    int64_t height = plan->size / width;
    choose_passes(plan, &plan->down, height, 1, height);
    choose_passes(plan, &plan->across, width, 1, width);
    plan->lane_twiddles = add_table(plan, height * TWIDDLE_BLOCK);
    plan->block_twiddles = add_table(plan, height * divide_up(width, TWIDDLE_BLOCK));
}

void place_tables(fft_plan *plan, int64_t lanes) {
    if (!plan->as_matrix)
        choose_passes(plan, &plan->down, plan->size, 1, plan->size);
    else if (is_long(plan))
        place_long_matrix(plan);
    else
        place_matrix(plan, lanes);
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

/* One lane of a table of vectors, each of which has its real parts and then its imaginary ones. */
static void set_lane(fft_plan *plan, tn_dtype dtype, int64_t lanes, int64_t vector, int64_t lane, int64_t k,
                     int64_t n) {
    int64_t re_place = 2 * (plan->lane_twiddles + vector * lanes) + lane;
    set_root(plan, dtype, re_place, re_place + lanes, k, n);
}

/* Each vector of rows has the twiddles of all the passes across. Row r holds the points r, r + height, ... */
static void fill_row_twiddles(fft_plan *plan, tn_dtype dtype, int64_t lanes) {
    const int64_t height = plan->down.size;
    const fft_passes *across = &plan->across;
    for (int64_t row = 0; row < round_up(height, lanes); row++) {
        int64_t vector = row / lanes * (across->size - 1);
        for (const fft_pass *pass = across->passes; pass < across->passes + across->count; pass++)
            for (int64_t k = 0; k < pass->span; k++)
                for (int64_t i = 1; i < pass->radix; i++)
                    set_lane(plan, dtype, lanes, vector++, row % lanes, i * (row + k * height),
                             pass->radix * pass->span * height);
    }
}

static void fill_column_twiddles(fft_plan *plan, tn_dtype dtype, int64_t lanes) {
    const int64_t height = plan->down.size;
    for (int64_t k = 0; k < height; k++) {
        for (int64_t column = 0; column < TWIDDLE_BLOCK; column++)
            set_lane(plan, dtype, lanes, column / lanes * height + k, column % lanes, k * column, plan->size);
        for (int64_t left = 0; left < plan->across.size; left += TWIDDLE_BLOCK)
            set_entry(plan, dtype, plan->block_twiddles + left / TWIDDLE_BLOCK * height + k, k * left,
                      plan->size);
    }
}

void fill_tables(fft_plan *plan, tn_dtype real_dtype, int64_t lanes) {
    fill_passes(plan, real_dtype, &plan->down);
    fill_passes(plan, real_dtype, &plan->across);
    if (is_long(plan))
        fill_column_twiddles(plan, real_dtype, lanes);
    else if (plan->as_matrix)
        fill_row_twiddles(plan, real_dtype, lanes);
    for (int64_t k = 0; takes_pairs(plan) && k <= plan->points / 2; k++)
        set_entry(plan, real_dtype, plan->pair_twiddles + k, k, plan->n);
    for (int64_t j = 0, square = 0; plan->size != plan->points && j < plan->points; j++) {
        set_entry(plan, real_dtype, plan->chirp + j, square, 2 * plan->points);
        square = (square + 2 * j + 1) % (2 * plan->points);
    }
}
