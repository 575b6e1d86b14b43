/* The log-mel spectrogram of 16 kHz audio, as Whisper defines it: 80 bands, one column every 10 ms. */
#include <errno.h>
#include <math.h>
#include <png.h>
#include <sndfile.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { RATE = 16000, WINDOW = 400, HOP = 160, BINS = WINDOW / 2 + 1, BANDS = 80 };

/* Reads to the end, because a header that was written to a pipe does not know the length. */
static tn_tensor *read_samples(SNDFILE *file, const char *path, int channels) {
    float *values = NULL;
    sf_count_t frames = 0;
    for (sf_count_t capacity = RATE, got = 1; got > 0; frames += got) {
        if (frames == capacity)
            capacity *= 2;
        values = realloc(values, (size_t)(capacity * channels) * sizeof *values);
        if (!values)
            job_fail("cannot read all of %s: out of memory", path);
        got = sf_readf_float(file, values + frames * channels, capacity - frames);
        if (sf_error(file) != SF_ERR_NO_ERROR)
            job_fail("cannot read all of %s: %s", path, sf_strerror(file));
    }
    if (frames <= WINDOW / 2)
        job_fail("%s has %lld samples, and needs more than %d", path, (long long)frames, WINDOW / 2);

    tn_tensor *samples = HOST(TN_F32, frames, channels);
    memcpy(samples->data, values, (size_t)(frames * channels) * sizeof *values);
    free(values);
    return samples;
}

/* Channels are averaged. */
static tn_tensor *read_audio(const char *path) {
    SF_INFO about = {0};
    SNDFILE *file = sf_open(path, SFM_READ, &about);
    if (!file)
        job_fail("cannot read %s: %s", path, sf_strerror(NULL));
    if (about.samplerate != RATE)
        job_fail("%s is sampled at %d Hz, and Whisper's features need %d; resample it first", path,
                 about.samplerate, RATE);

    tn_tensor *samples = read_samples(file, path, about.channels);
    sf_close(file);
    tn_tensor *sum = RUN("reduce_sum", {to_device(samples)}, {{"axes", tn_i64(1)}, {"keepdims", tn_bool(0)}});
    return RUN("div", {sum, scalar(TN_F32, about.channels)});
}

/* The periodic Hann window, as a column. */
static tn_tensor *hann_window(void) {
    tn_tensor *made = HOST(TN_F32, WINDOW, 1);
    for (int n = 0; n < WINDOW; n++)
        ((float *)made->data)[n] = (float)((1 - cos(2 * M_PI * n / WINDOW)) / 2);
    return to_device(made);
}

/* The real DFT as two matrices: the cosines, and the sines. */
static tn_tensor *fourier_matrix(void) {
    tn_tensor *made = HOST(TN_F32, 2, BINS, WINDOW);
    float *entry = made->data;
    for (int half = 0; half < 2; half++)
        for (int bin = 0; bin < BINS; bin++)
            for (int n = 0; n < WINDOW; n++)
                *entry++ = (float)(half ? sin : cos)(2 * M_PI * (bin * n % WINDOW) / WINDOW);
    return to_device(made);
}

/* The power spectrum of each column. cuda has no rfft, so on a device the transform is a matrix product. */
static tn_tensor *power_spectrum(tn_tensor *frames) {
    if (frames->device.type == TN_DEVICE_CPU) {
        tn_tensor *sizes = RUN("abs", {RUN("rfft", {frames}, {{"axis", tn_i64(0)}})});
        return RUN("mul", {sizes, sizes});
    }
    tn_tensor *halves = RUN("matmul", {fourier_matrix(), frames});
    return RUN("reduce_sum", {RUN("mul", {halves, halves})}, {{"axes", tn_i64(0)}, {"keepdims", tn_bool(0)}});
}

/* Slaney's scale is linear up to 15 mel at 1 kHz, and from there takes 27 mel for a factor of 6.4. */
static double edge_in_hertz(int index) {
    double mel = index * (15 + 27 * log(RATE / 2000.0) / log(6.4)) / (BANDS + 1);
    return mel < 15 ? mel * 1000 / 15 : 1000 * pow(6.4, (mel - 15) / 27);
}

/* The mel filters: triangles of equal area. */
static tn_tensor *filters(void) {
    tn_tensor *made = HOST(TN_F32, BANDS, BINS);
    float *entry = made->data;
    for (int band = 0; band < BANDS; band++) {
        double low = edge_in_hertz(band);
        double peak = edge_in_hertz(band + 1);
        double high = edge_in_hertz(band + 2);
        for (int bin = 0; bin < BINS; bin++) {
            double hertz = (double)bin * RATE / WINDOW;
            *entry++ = (float)(fmax(0, fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak))) *
                               2 / (high - low));
        }
    }
    return to_device(made);
}

static tn_tensor *log_mel(tn_tensor *audio) {
    /* One hop less at the end drops the last frame, as Whisper does. */
    tn_tensor *x = RUN("pad", {audio}, {PADS(WINDOW / 2, WINDOW / 2 - HOP), {"mode", tn_string("reflect")}});
    x = RUN("frame", {x}, {{"frame_length", tn_i64(WINDOW)}, {"hop_length", tn_i64(HOP)}});
    x = power_spectrum(RUN("mul", {x, hann_window()}));

    /* log10 of each band, raised to at least 8 below the maximum, and then (x + 4) / 4. */
    x = RUN("clip", {RUN("matmul", {filters(), x})}, {{"min", tn_f64(1e-10)}});
    x = RUN("mul", {RUN("log", {x}), scalar(TN_F32, M_LOG10E)});
    x = RUN("clip", {x, RUN("sub", {RUN("reduce_max", {x}), scalar(TN_F32, 8)})});
    return RUN("div", {RUN("add", {x, scalar(TN_F32, 4)}), scalar(TN_F32, 4)});
}

static void write_npy(const char *path, const tn_tensor *mel) {
    /* With the 10 bytes before it, the header fills 128 bytes. */
    enum { HEADER_BYTES = 118 };
    char header[HEADER_BYTES];
    snprintf(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %lld), }", BANDS,
             (long long)mel->shape[1]);

    FILE *file = fopen(path, "w");
    size_t count = (size_t)tn_tensor_count(mel);
    if (!file ||
        fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES, 0, HEADER_BYTES - 1, header) < 0 ||
        fwrite(mel->data, sizeof(float), count, file) != count || fclose(file) != 0)
        job_fail("cannot write %s: %s", path, strerror(errno));
}

/* The values span 2 below their maximum. A negative row stride puts the low bands at the bottom. */
static void write_picture(const char *path, tn_tensor *mel) {
    tn_tensor *level = RUN("add", {RUN("sub", {mel, RUN("reduce_max", {mel})}), scalar(TN_F32, 2)});
    tn_tensor *grey = to_host(RUN("quantize_linear", {level, scalar(TN_F32, 2.0 / 255)}));

    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)mel->shape[1],
                       .height = BANDS,
                       .format = PNG_FORMAT_GRAY};
    if (!png_image_write_to_file(&image, path, 0, grey->data, -(png_int_32)image.width, NULL))
        job_fail("cannot write %s: %s", path, image.message);
}

/* Checking the outputs' names keeps `log_mel *.wav` from overwriting audio. */
static int ends_with(const char *path, const char *suffix) {
    return strrchr(path, '.') && strcmp(strrchr(path, '.'), suffix) == 0;
}

int main(int argc, char **argv) {
    if (argc < 4 || argc > 5 || !ends_with(argv[2], ".npy") || !ends_with(argv[3], ".png"))
        job_fail("Usage: log_mel IN.wav OUT.npy OUT.png [BACKEND,...]");
    job_start(argv[4]);

    tn_tensor *mel = log_mel(read_audio(argv[1]));
    write_npy(argv[2], to_host(mel));
    write_picture(argv[3], mel);
    printf("%d bands, %lld frames\n", BANDS, (long long)mel->shape[1]);
    job_end();
    return 0;
}
