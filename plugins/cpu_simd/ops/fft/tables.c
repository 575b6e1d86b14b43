#include "tables.h"

int64_t transform_size(int64_t points) {
    int64_t rest = points;
    for (int64_t factor = 2; factor <= MAX_RADIX; factor++)
        while (rest % factor == 0)
            rest /= factor;
    if (rest == 1)
        return points;

    /* The smallest 2^a 3^b 5^c that holds the convolution without wrapping. */
    int64_t min_size = 2 * points - 1;
    int64_t best = INT64_MAX;
    for (int64_t fives = 1; fives < min_size; fives *= 5)
        for (int64_t odd = fives; odd < min_size; odd *= 3) {
            int64_t size = odd;
            while (size < min_size)
                size *= 2;
            best = min(best, size);
        }
    return best;
}

/* Reserves a table, and returns its offset. Each table starts on a cache line, in f32 and in f64. */
static int64_t add_table(fft_plan *plan, int64_t length) {
    int64_t start = plan->table_length;
    plan->table_length += round_up(length, CACHE_LINE / (2 * sizeof(float)));
    return start;
}

/* The radix of the next pass, when the remaining passes multiply to `rest`. The first pass has no twiddles,
 * so large radices come first. */
static int64_t next_radix(int64_t rest) {
    for (int64_t prime = MAX_RADIX; prime > 5; prime -= 2)
        if (rest % prime == 0 && prime % 3 != 0 && prime % 5 != 0)
            return prime;

    /* 16 is 4 x 4 and not 8 x 2, which avoids a pass of radix 2. */
    int twos = __builtin_ctzll((uint64_t)rest);
    if (twos >= 3 && twos != 4)
        return 8;
    if (rest % 5 == 0)
        return 5;
    if (twos > 0)
        return twos == 1 ? 2 : 4;
    return 3;
}

/* Of the passes of a transform of `total_size` points, chooses those that take the span from `first` to
 * `end`. */
static void choose_passes(fft_plan *plan, fft_passes *chosen, int64_t total_size, int64_t first,
                          int64_t end) {
    chosen->size = end / first;
    for (int64_t span = 1; span < chosen->size;) {
        int64_t radix = next_radix(total_size / (first * span));
        fft_pass *pass = &chosen->passes[chosen->count++];
        *pass = (fft_pass){.radix = radix, .span = span, .twiddles = add_table(plan, span * (radix - 1))};
        pass->roots = add_table(plan, radix);
        span *= radix;
    }
}

/* The matrix's height: the span between two passes at which columns and rows fill the fewest vectors. */
static int64_t height_between_passes(int64_t size, int64_t lanes) {
    int64_t best_height = next_radix(size);
    int64_t fewest_vectors = INT64_MAX;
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

/* A long line's matrix is as nearly square as its size allows. */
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
    if (!plan->is_four_step)
        choose_passes(plan, &plan->down, plan->size, 1, plan->size);
    else if (is_long(plan))
        place_long_matrix(plan);
    else
        place_matrix(plan, lanes);

    if (is_half_size(plan))
        plan->split_twiddles = add_table(plan, plan->points / 2 + 1);
    if (uses_bluestein(plan)) {
        plan->chirp = add_table(plan, plan->points);
        plan->filter = add_table(plan, plan->size);
    }
}

/* Writes exp(-2 pi i k / n) to the tables. The two places count reals, and not complex numbers. */
static void set_root(fft_plan *plan, tn_dtype dtype, int64_t re_place, int64_t im_place, int64_t k,
                     int64_t n) {
    /* The angle is eighths / n eighths of a turn. Fold it into the first octant, for accuracy. */
    int64_t eighths = 8 * (k % n);
    bool is_lower_half = eighths > 4 * n;
    if (is_lower_half)
        eighths = 8 * n - eighths;
    bool is_left = eighths > 2 * n;
    if (is_left)
        eighths = 4 * n - eighths;
    bool is_steep = eighths > n;
    if (is_steep)
        eighths = 2 * n - eighths;

    double angle = M_PI_4 * (double)eighths / (double)n;
    double sine, cosine;
    if (is_steep)
        sincos(angle, &cosine, &sine);
    else
        sincos(angle, &sine, &cosine);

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

/* Writes a root to one lane of `lane_twiddles`, which is a table of vcomplex. */
static void set_lane(fft_plan *plan, tn_dtype dtype, int64_t lanes, int64_t vector, int64_t lane, int64_t k,
                     int64_t n) {
    int64_t re_place = 2 * (plan->lane_twiddles + vector * lanes) + lane;
    set_root(plan, dtype, re_place, re_place + lanes, k, n);
}

/* For each vector of rows, the twiddles of all the passes across. Row r holds the points r, r + height,
 * ... */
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

/* For a long line: the two factors of exp(-2 pi i k column / size). */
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
    else if (plan->is_four_step)
        fill_row_twiddles(plan, real_dtype, lanes);

    for (int64_t k = 0; is_half_size(plan) && k <= plan->points / 2; k++)
        set_entry(plan, real_dtype, plan->split_twiddles + k, k, plan->n);

    /* Bluestein's chirp, exp(-pi i j^2 / points). j^2 is kept modulo 2 points, so that it stays exact. */
    for (int64_t j = 0, square = 0; uses_bluestein(plan) && j < plan->points; j++) {
        set_entry(plan, real_dtype, plan->chirp + j, square, 2 * plan->points);
        square = (square + 2 * j + 1) % (2 * plan->points);
    }
}
