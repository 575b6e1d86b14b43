/* Runs five operators, first on whichever backend the configuration chooses and then on cpu_ref. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <tenon/tenon.h>

enum { GAUSSIAN, CLIP, FRAME, REQUANTIZE, EIGVALS, OPERATORS };

/* Eight signals of 30 s at 16 kHz, in frames of 25 ms every 10 ms. */
enum {
    SIGNALS = 8,
    SAMPLES = 480000,
    FRAME_LENGTH = 400,
    HOP = 160,
    FRAMES = 1 + (SAMPLES - FRAME_LENGTH) / HOP
};

static tn_context *context;
static tn_tensor *signal, *clipped, *frames, *bytes, *matrices, *eigenvalues;

static void check(tn_status status) {
    if (status != TN_OK) {
        fprintf(stderr, "demo: %s\n", tn_last_error());
        exit(1);
    }
}

static tn_tensor *make(tn_dtype dtype, int32_t rank, const int64_t *shape) {
    tn_tensor *tensor;
    check(tn_tensor_create(context, (tn_device){TN_DEVICE_CPU, 0}, dtype, rank, shape, &tensor));
    return tensor;
}

static tn_status step(int which, const tn_options *options) {
    switch (which) {
    case GAUSSIAN:
        return tn_gaussian(context, 0, 1, tn_u64(10), signal, options);
    case CLIP:
        return tn_clip(context, signal, tn_f64(-2), tn_f64(2), clipped, options);
    case FRAME:
        return tn_frame(context, clipped, FRAME_LENGTH, HOP, -1, frames, options);
    case REQUANTIZE:
        return tn_requantize(context, bytes, 127, 100, 0, 0, NULL, bytes, options);
    default:
        return tn_eigvals(context, matrices, eigenvalues, NULL, options);
    }
}

/* The first call loads the backend and touches the output's pages, so only the second call is timed. */
static double milliseconds(int which, const char *backends, const char **chosen) {
    tn_options options = {.size = sizeof options, .backends = backends, .chosen = chosen};
    struct timespec start, end;
    check(step(which, &options));
    timespec_get(&start, TIME_UTC);
    check(step(which, &options));
    timespec_get(&end, TIME_UTC);
    return (double)(end.tv_sec - start.tv_sec) * 1e3 + (double)(end.tv_nsec - start.tv_nsec) / 1e6;
}

int main(void) {
    check(tn_context_create(NULL, &context));
    signal = make(TN_F32, 2, (int64_t[]){SIGNALS, SAMPLES});
    clipped = make(TN_F32, 2, signal->shape);
    frames = make(TN_F32, 3, (int64_t[]){SIGNALS, FRAME_LENGTH, FRAMES});
    bytes = make(TN_I8, 2, signal->shape);
    matrices = make(TN_F32, 3, (int64_t[]){10000, 8, 8});
    eigenvalues = make(TN_C64, 2, matrices->shape);

    check(tn_gaussian(context, 0, 1, tn_u64(11), matrices, NULL));
    for (int64_t i = 0; i < tn_tensor_count(bytes); i++)
        ((int8_t *)bytes->data)[i] = (int8_t)(i % 255 - 127);

    const char *names[] = {"gaussian", "clip", "frame", "requantize", "eigvals"};
    printf("%-12s%-12s%10s%12s%10s\n", "operator", "backend", "ms", "cpu_ref ms", "speed-up");
    for (int which = 0; which < OPERATORS; which++) {
        const char *chosen;
        double best = milliseconds(which, NULL, &chosen);
        double reference = milliseconds(which, "cpu_ref", NULL);
        printf("%-12s%-12s%10.2f%12.2f%9.1fx\n", names[which], chosen, best, reference, reference / best);
    }

    tn_tensor *all[] = {signal, clipped, frames, bytes, matrices, eigenvalues};
    for (size_t i = 0; i < sizeof all / sizeof(tn_tensor *); i++)
        tn_tensor_destroy(all[i]);
    tn_context_destroy(context);
    return 0;
}
