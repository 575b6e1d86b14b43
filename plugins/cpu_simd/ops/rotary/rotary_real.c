#include "../../engine/real.h"
#include "rotary.h"

static void rotate(const rotation *shared) {
    const rotation args = *shared;
    for (int64_t pair = 0; pair < args.pairs; pair += LANES) {
        const int64_t offset = pair * REAL_SIZE, lanes = args.pairs - pair;
        const vreal cosine = load_lanes(args.cosines + offset, lanes);
        const vreal sine = load_lanes(args.sines + offset, lanes);

        for (int64_t head = 0; head < args.heads; head++) {
            vreal a = load_lanes(from_row(args.x[0], head).data + offset, lanes);
            vreal b = load_lanes(from_row(args.x[1], head).data + offset, lanes);
            store_lanes(from_row(args.y[0], head).data + offset, a * cosine - b * sine, lanes);
            store_lanes(from_row(args.y[1], head).data + offset, a * sine + b * cosine, lanes);
        }
    }
}

const rotary_kernels PER_REAL(rotary_kernels) = {.rotate = rotate};
