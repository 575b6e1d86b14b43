/* The guard. A result's error is proportional to the 2-norm of its whole tile, and may only be proportional
 * to that of its own window. So a tile passes if no window has much less energy, or sum of squares, than the
 * tile.
 *
 * The squares are added in the same order on every ISA, so that the same tiles pass. */
#include "winograd.h"

/* On even data, a tile has 4 times a window's energy. So a window's values may be about 8 times smaller. */
#define MAX_ENERGY_RATIO 256.0F

/* Below this, squares may have underflowed. */
#define MIN_ENERGY 0x1p-90F

enum { PARTS = CHANNEL_UNIT / LANES32 };

ALWAYS_INLINE float energy_of(const char *pixel, int64_t channels) {
    vf32 sums[PARTS] = {0};
    for (int64_t c = 0; c < channels; c += CHANNEL_UNIT) {
        UNROLLED for (int64_t i = 0; i < PARTS; i++) {
            vf32 values = (vf32)load(pixel + c * (int64_t)sizeof(float) + i * VECTOR_BYTES);
            sums[i] = madd_f32(values, values, sums[i]);
        }
    }

    vf32 total = sums[0];
    UNROLLED for (int i = 1; i < PARTS; i++) {
        total += sums[i];
    }
    UNROLLED for (int bytes = VECTOR_BYTES / 2; bytes >= (int)sizeof(float); bytes /= 2) {
        total += (vf32)swap_neighbours((vu8)total, bytes);
    }
    return total[0];
}

static bool is_all_zero(const tile_pixels *pixels, int64_t points) {
    vi32 nonzero = {0};
    for (int64_t point = 0; point < points; point++)
        for (int64_t c = 0; c < pixels->channels; c += LANES32)
            nonzero |= (vf32)load(pixels->at[point] + c * (int64_t)sizeof(float)) != 0;
    return !any_bit((vu8)nonzero);
}

ALWAYS_INLINE bool passes(int m, const tile_pixels *pixels) {
    const int n = (int)input_side(m);
    float total = 0;
    float across[MAX_TILE_INPUT][MAX_TILE]; /* The energies of three pixels in a row. */
    for (int row = 0; row < n; row++) {
        float energies[MAX_TILE_INPUT];
        UNROLLED for (int column = 0; column < n; column++) {
            energies[column] = energy_of(pixels->at[row * n + column], pixels->channels);
        }
        UNROLLED for (int column = 0; column < m; column++) {
            across[row][column] = energies[column] + energies[column + 1] + energies[column + 2];
        }
        total += across[row][0] + (m == MAX_TILE ? across[row][TAPS] : energies[TAPS]);
    }

    if (total < MIN_ENERGY)
        return is_all_zero(pixels, point_count(m));

    /* A NaN fails the comparison. */
    bool are_even = total <= MAX_NORM * MAX_NORM;
    for (int64_t row = 0; row < pixels->rows; row++)
        for (int64_t column = 0; column < pixels->columns; column++) {
            float window = across[row][column] + across[row + 1][column] + across[row + 2][column];
            are_even &= window >= total / MAX_ENERGY_RATIO;
        }
    return are_even;
}

bool passes_guard(int64_t m, const tile_pixels *pixels) {
    return m == MAX_TILE ? passes(MAX_TILE, pixels) : passes(2, pixels);
}
