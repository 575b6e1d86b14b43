/* The division that turns a window's sum into its mean. */
#include "../../engine/real.h"
#include "pool.h"

static void divide(char *acc, int64_t lanes, double count, const char *lane_counts) {
    for (int64_t i = 0; i < lanes; i += LANES) {
        vreal divisor =
            lane_counts ? vsplat(count) * load_lanes(lane_counts + i * REAL_SIZE, lanes - i) : vsplat(count);
        store_lanes(acc + i * REAL_SIZE, load_lanes(acc + i * REAL_SIZE, lanes - i) / divisor, lanes - i);
    }
}

const average_kernels PER_REAL(averages) = {.divide = divide};
