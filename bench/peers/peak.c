/* What the cores can do at best: as many multiply-adds as a product has, on registers, or one read of its
 * larger factor. It is built for the machine that runs it. */
#include <stdint.h>
#include <string.h>

#include <tenon/types.h>

#ifdef __AVX512F__
typedef float vector __attribute__((vector_size(64)));
#else
typedef float vector __attribute__((vector_size(32)));
#endif

TN_EXPORT float peak_multiply(int64_t operations, int threads);
TN_EXPORT float peak_read(const char *data, int64_t bytes, int threads);

float peak_multiply(int64_t operations, int threads) {
    enum { CHAINS = 12 }; /* Independent sums, enough to hide the latency of a multiply-add. */
    const int64_t turns = operations / threads / (2L * CHAINS * (int64_t)(sizeof(vector) / sizeof(float)));
    float total = 0;

#pragma omp parallel num_threads(threads) reduction(+ : total)
    {
        vector sums[CHAINS];
        for (int i = 0; i < CHAINS; i++)
            sums[i] = (vector){0} + (float)(i + turns);
        for (int64_t turn = 0; turn < turns; turn++) {
#pragma GCC unroll 12
            for (int i = 0; i < CHAINS; i++)
                sums[i] = sums[i] * 0.5F + 1;
        }
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++)
            total += sums[i][0];
    }
    return total;
}

/* Several streams keep more loads in flight than a single stream does. */
float peak_read(const char *data, int64_t bytes, int threads) {
    enum { STREAMS = 4, CACHE_LINE = 64 };
    const int64_t stream_bytes = bytes / threads / STREAMS / CACHE_LINE * CACHE_LINE;
    float total = 0;

#pragma omp parallel for num_threads(threads) reduction(+ : total)
    for (int thread = 0; thread < threads; thread++) {
        vector sums[STREAMS] = {0};
        for (int64_t done = 0; done < stream_bytes; done += sizeof(vector))
#pragma GCC unroll 4
            for (int64_t i = 0; i < STREAMS; i++) {
                vector values;
                memcpy(&values, data + ((int64_t)thread * STREAMS + i) * stream_bytes + done, sizeof values);
                sums[i] += values;
            }
        total += (sums[0] + sums[1] + sums[2] + sums[3])[0];
    }
    return total;
}
