/* max_pool:     y[n, c, window] = the maximum over the taps in x of x[n, c, position]
 * average_pool: y[n, c, window] = the sum over the taps in x of x[n, c, position] / the number of those taps
 *
 * position = window * stride + tap * dilation - pad. With count_include_pad, the taps in the pads count
 * too. */
#include "../engine/window.h"

typedef struct window_totals {
    double max;
    long double sum;
} window_totals;

/* Adds the taps of the spatial axes from `index` on. `window` has the window's coordinate on each spatial
 * axis. */
static void add_taps(const tn_call *call, int32_t index, const int64_t window[2], int64_t offset,
                     window_totals *totals) {
    const tn_tensor *x = call->inputs[0];
    if (FIRST_SPATIAL_AXIS + index == x->rank) {
        double value = load_number((const char *)x->data + offset, x->dtype);
        totals->max = maximum(totals->max, value);
        totals->sum += value;
        return;
    }

    for (int64_t tap = 0; tap < call->params[TN_WINDOW_KERNEL].list[index]; tap++) {
        int64_t moved = offset;
        if (locate_on_axis(call, index, window[index], tap, &moved) == IN_X)
            add_taps(call, index + 1, window, moved, totals);
    }
}

/* `window` gets the coordinates of a position of y. */
static window_totals totals_at(const tn_call *call, int64_t position, int64_t window[2]) {
    const tn_tensor *y = call->outputs[0];
    for (int32_t axis = y->rank - 1; axis >= FIRST_SPATIAL_AXIS; axis--)
        window[axis - FIRST_SPATIAL_AXIS] = take_coordinate(&position, y->shape[axis]);

    window_totals totals = {.max = -INFINITY};
    add_taps(call, 0, window, offset_within(call->inputs[0], 0, FIRST_SPATIAL_AXIS, position), &totals);
    return totals;
}

/* One spatial axis's factor of average_pool's divisor. */
static int64_t averaged_taps(const tn_call *call, int32_t index, int64_t window) {
    int64_t count = 0, offset = 0;
    for (int64_t tap = 0; tap < call->params[TN_WINDOW_KERNEL].list[index]; tap++) {
        tap_place place = locate_on_axis(call, index, window, tap, &offset);
        count += place == IN_X || (place == IN_PADS && call->params[TN_AVERAGE_POOL_COUNT_PADS].i);
    }
    return count;
}

static tn_status max_pool(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        int64_t window[2] = {0};
        double max = totals_at(call, p, window).max;
        tn_cast_element(element(y, p), y->dtype, &max, TN_F64);
    }
    return TN_OK;
}

static tn_status average_pool(const tn_call *call) {
    const tn_tensor *y = call->outputs[0];
    for (int64_t p = 0, count = tn_tensor_count(y); p < count; p++) {
        int64_t window[2] = {0}, divisor = 1;
        window_totals totals = totals_at(call, p, window);
        for (int32_t index = 0; index < y->rank - FIRST_SPATIAL_AXIS; index++)
            divisor *= averaged_taps(call, index, window[index]);
        tn_store_float(element(y, p), y->dtype, (double)(totals.sum / divisor));
    }
    return TN_OK;
}

REF_KERNEL(max_pool, .dtypes = TN_DTYPES(TN_I8, TN_U8, TN_FLOATS), .run = max_pool);
REF_KERNEL(average_pool, .dtypes = TN_DTYPES(TN_FLOATS), .run = average_pool);
