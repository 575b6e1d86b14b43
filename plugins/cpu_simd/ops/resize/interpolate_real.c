/* The weighted sums of resize. They start from -0, which changes no value. */
#include "../../engine/real.h"
#include "resize.h"

static void across_pixels(const source_row *row, row_view buffer) {
    for (int64_t column = 0; column < row->columns; column++) {
        const tn_resize_taps *taps = &row->across[column];
        for (int64_t channel = 0; channel < row->channels; channel += LANES) {
            const char *x = row->x + channel * REAL_SIZE;
            vreal sum = vsplat(-0.0);
            for (int64_t tap = 0; tap < taps->count; tap++)
                sum += load_lanes(x + taps->indices[tap] * row->column_stride, row->channels - channel) *
                       (real)taps->weights[tap];
            store_real(from_row(buffer, column).data + channel * REAL_SIZE, sum);
        }
    }
}

ALWAYS_INLINE void across_column(int64_t count, const source_row *row, int64_t column, row_view buffer) {
    const char *sources[TN_MAX_RESIZE_TAPS];
    real weights[TN_MAX_RESIZE_TAPS];
    UNROLLED for (int64_t tap = 0; tap < count; tap++) {
        sources[tap] = row->x + row->across[column].indices[tap] * row->column_stride;
        weights[tap] = (real)row->across[column].weights[tap];
    }

    const int64_t channels = row->channels, stride = row->channel_stride;
    for (int64_t channel = 0; channel < channels; channel++) {
        real sum = (real)-0.0;
        UNROLLED for (int64_t tap = 0; tap < count; tap++) {
            sum += *(const real *)(sources[tap] + channel * stride) * weights[tap];
        }
        ((real *)from_row(buffer, channel).data)[column] = sum;
    }
}

/* A constant count unrolls the taps. */
static void across_planes(const source_row *row, row_view buffer) {
    for (int64_t column = 0; column < row->columns; column++) {
        UNROLLED for (int64_t count = 1; count <= TN_MAX_RESIZE_TAPS; count++) {
            if (row->across[column].count == count)
                across_column(count, row, column, buffer);
        }
    }
}

ALWAYS_INLINE void down_by(int64_t count, const tn_resize_taps *taps, const row_view *buffers, int64_t rows,
                           int64_t length, row_view y) {
    row_view sources[TN_MAX_RESIZE_TAPS];
    vreal weights[TN_MAX_RESIZE_TAPS];
    UNROLLED for (int64_t tap = 0; tap < count; tap++) {
        sources[tap] = buffers[tap];
        weights[tap] = vsplat(taps->weights[tap]);
    }

    for (int64_t row = 0; row < rows; row++)
        for (int64_t done = 0; done < length; done += LANES) {
            vreal sum = vsplat(-0.0);
            UNROLLED for (int64_t tap = 0; tap < count; tap++) {
                sum += load_lanes(from_row(sources[tap], row).data + done * REAL_SIZE, length - done) *
                       weights[tap];
            }
            store_lanes(from_row(y, row).data + done * REAL_SIZE, sum, length - done);
        }
}

static void down(const tn_resize_taps *taps, const row_view *buffers, int64_t rows, int64_t length,
                 row_view y) {
    UNROLLED for (int64_t count = 1; count <= TN_MAX_RESIZE_TAPS; count++) {
        if (taps->count == count)
            down_by(count, taps, buffers, rows, length, y);
    }
}

const resize_kernels PER_REAL(interpolators) = {
    .across_pixels = across_pixels, .across_planes = across_planes, .down = down};
