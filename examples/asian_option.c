/* A geometric Asian call by Monte Carlo. Paths are drawn a chunk at a time from one stream, so memory is
 * bounded and the paths do not depend on the chunk size. */
#include <math.h>

#include "job.h"

enum { FIXINGS = 10, CHUNK = 1 << 15 };
static const double spot = 100, strike = 100, rate = 0.06, dividend = 0.03, volatility = 0.2,
                    closed_form = 5.34256;

static double total(tn_tensor *x) {
    return *(double *)to_host(RUN("reduce_sum", {x}))->data;
}

/* max(spot exp(mean over the fixings of the cumulative log return) - strike, 0), for each path. */
static tn_tensor *payoffs(int64_t first_path, int64_t paths) {
    double dt = 1.0 / FIXINGS;
    double drift = (rate - dividend - volatility * volatility / 2) * dt;
    tn_tensor *x = RUN("gaussian", {0},
                       {{"shape", tn_list((int64_t[]){paths, FIXINGS}, 2)},
                        {"dtype", tn_dtype_value(TN_F64)},
                        {"mean", tn_f64(drift)},
                        {"std", tn_f64(volatility * sqrt(dt))},
                        {"seed", tn_u64(2024)},
                        {"start", tn_i64(first_path * FIXINGS)}});

    x = RUN("reduce_sum", {RUN("cumsum", {x}, {{"axis", tn_i64(1)}})}, {{"axes", tn_i64(1)}});
    x = RUN("mul", {RUN("exp", {RUN("div", {x, scalar(TN_F64, FIXINGS)})}), scalar(TN_F64, spot)});
    return RUN("clip", {RUN("sub", {x, scalar(TN_F64, strike)})}, {{"min", tn_i64(0)}});
}

int main(int argc, char **argv) {
    if (argc > 3 || (argc > 1 && argv[1][0] == '-'))
        job_fail("Usage: asian_option [BACKEND,... [PATHS]]");
    int64_t paths = argc > 2 ? count_argument(argv[2], INT64_MAX / 2 / FIXINGS) : 1000000;
    job_start(argv[1]);

    double sum = 0;
    double squares = 0;
    double n = (double)paths;
    for (int64_t done = 0; done < paths; done += CHUNK) {
        tn_tensor *x = payoffs(done, paths - done < CHUNK ? paths - done : CHUNK);
        sum += total(x);
        squares += total(RUN("mul", {x, x}));
        job_release();
    }

    double price = exp(-rate) * sum / n;
    double error = exp(-rate) * sqrt((squares / n - sum * sum / n / n) / (n - 1));
    printf("price %.5f, standard error %.5f, closed form %.5f\n", price, error, closed_form);
    job_end();
    return !(fabs(price - closed_form) <= 3 * error);
}
