/* A two-layer network in 8-bit integers, on random weights. Every step is exact, so every backend prints the
 * same checksum. The same network in f32 shows what quantising costs. */
#include <math.h>

#include "job.h"

enum { BATCH = 256, INPUTS = 784, HIDDEN = 256, OUTPUTS = 10 };

static tn_tensor *random_matrix(int64_t rows, int64_t columns, double std, uint64_t seed) {
    return RUN(
        "gaussian", {0},
        {{"shape", tn_list((int64_t[]){rows, columns}, 2)}, {"std", tn_f64(std)}, {"seed", tn_u64(seed)}});
}

static tn_tensor *relu6(tn_tensor *x) {
    return RUN("clip", {x}, {{"min", tn_i64(0)}, {"max", tn_i64(6)}});
}

/* Activations from `low` to `high` become u8, and each column of weights gets its own i8 scale. */
static tn_tensor *layer(tn_tensor *x, double low, double high, tn_tensor *weights) {
    tn_tensor *scale = scalar(TN_F32, (high - low) / UINT8_MAX);
    tn_tensor *zero = scalar(TN_U8, rint(-low * UINT8_MAX / (high - low)));

    tn_tensor *max_weight =
        RUN("reduce_max", {RUN("abs", {weights})}, {{"axes", tn_i64(0)}, {"keepdims", tn_bool(0)}});
    tn_tensor *scales = RUN("div", {max_weight, scalar(TN_F32, INT8_MAX)});
    tn_tensor *bytes = RUN("quantize_linear", {weights, scales}, {{"output_dtype", tn_dtype_value(TN_I8)}});

    tn_tensor *acc = RUN("matmul_integer", {RUN("quantize_linear", {x, scale, zero}), bytes, zero});
    return RUN("dequantize_linear", {acc, RUN("mul", {scales, scale})});
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc > 1 && argv[1][0] == '-'))
        job_fail("Usage: int8_network [BACKEND,...]");
    job_start(argv[1]);

    tn_tensor *x = random_matrix(BATCH, INPUTS, 1, 1);
    tn_tensor *first = random_matrix(INPUTS, HIDDEN, 1 / sqrt(INPUTS), 2);
    tn_tensor *second = random_matrix(HIDDEN, OUTPUTS, 1 / sqrt(HIDDEN), 3);

    tn_tensor *y = layer(relu6(layer(x, -5, 5, first)), 0, 6, second);
    tn_tensor *in_f32 = RUN("matmul", {relu6(RUN("matmul", {x, first})), second});
    float error = *(float *)to_host(RUN("reduce_max", {RUN("abs", {RUN("sub", {y, in_f32})})}))->data;

    const uint8_t *bytes = to_host(y)->data;
    uint64_t checksum = 0xcbf29ce484222325; /* FNV-1a. */
    for (size_t i = 0; i < sizeof(float[BATCH][OUTPUTS]); i++)
        checksum = (checksum ^ bytes[i]) * 0x100000001b3;
    printf("checksum %016llx\nlargest difference from f32: %.2f\n", (unsigned long long)checksum, error);
    job_end();
    return !(error < 0.1F);
}
