/* The weighted sums of resize. */
#include "../../engine/real.h"
#include "resize.h"

enum { MAX_TAPS = TN_MAX_RESIZE_TAPS * TN_MAX_RESIZE_TAPS };

typedef struct pixel_taps {
    int64_t count;
    int64_t offsets[MAX_TAPS];
    real weights[MAX_TAPS];
} pixel_taps;

ALWAYS_INLINE void list_taps(const resized_row *row, int64_t column, pixel_taps *taps) {
    const tn_resize_taps *down = row->down, *across = &row->across[column];
    int64_t count = 0;
    for (int64_t i = 0; i < down->count; i++)
        for (int64_t j = 0; j < across->count; j++, count++) {
            taps->offsets[count] =
                down->indices[i] * row->row_stride + across->indices[j] * row->column_stride;
            taps->weights[count] = (real)(down->weights[i] * across->weights[j]);
        }
    taps->count = count;
}

/* The sums start from -0, which changes no value. acc's rows have room for whole vectors. */
static void by_pixels(const resized_row *row, row_view acc) {
    for (int64_t column = 0; column < row->columns; column++) {
        pixel_taps taps;
        list_taps(row, column, &taps);
        for (int64_t channel = 0; channel < row->channels; channel += LANES) {
            const char *x = row->x + channel * REAL_SIZE;
            vreal sum = vsplat(-0.0);
            for (int64_t tap = 0; tap < taps.count; tap++)
                sum += load_lanes(x + taps.offsets[tap], row->channels - channel) * taps.weights[tap];
            store_real(from_row(acc, column).data + channel * REAL_SIZE, sum);
        }
    }
}

static void by_planes(const resized_row *row, row_view acc) {
    for (int64_t column = 0; column < row->columns; column++) {
        pixel_taps taps;
        list_taps(row, column, &taps);
        for (int64_t channel = 0; channel < row->channels; channel++) {
            const char *x = row->x + channel * row->channel_stride;
            real sum = (real)-0.0;
            for (int64_t tap = 0; tap < taps.count; tap++)
                sum += *(const real *)(x + taps.offsets[tap]) * taps.weights[tap];
            ((real *)from_row(acc, channel).data)[column] = sum;
        }
    }
}

const resize_kernels PER_REAL(interpolators) = {.by_pixels = by_pixels, .by_planes = by_planes};
