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
TN_EXPORT float peak_read(const char *data, int64_t bytes, int streams, int threads);

enum { MAX_STREAMS = 4 };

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

static inline __attribute__((always_inline)) float read_streams(const char *data, int64_t bytes,
                                                                int64_t streams) {
    enum { CACHE_LINE = 64 };
    const int64_t stream_bytes = bytes / streams / CACHE_LINE * CACHE_LINE;
    vector sums[MAX_STREAMS] = {0};
    for (int64_t done = 0; done < stream_bytes; done += sizeof(vector))
#pragma GCC unroll 4
        for (int64_t i = 0; i < streams; i++) {
            vector values;
            memcpy(&values, data + i * stream_bytes + done, sizeof values);
            sums[i] += values;
        }
    return (sums[0] + sums[1] + sums[2] + sums[3])[0];
}

/* Each thread reads 1, 2 or 4 streams at once. Which is fastest depends on the machine and the size. */
float peak_read(const char *data, int64_t bytes, int streams, int threads) {
    const int64_t share = bytes / threads / (int64_t)sizeof(vector) * (int64_t)sizeof(vector);
    float total = 0;

#pragma omp parallel for num_threads(threads) reduction(+ : total)
    for (int thread = 0; thread < threads; thread++) {
        const char *own = data + thread * share;
        if (streams == 1)
            total += read_streams(own, share, 1);
        else if (streams == 2)
            total += read_streams(own, share, 2);
        else
            total += read_streams(own, share, MAX_STREAMS);
    }
    return total;
}
