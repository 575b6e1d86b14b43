/* The roots of a million polynomials of degree 5, as the eigenvalues of their companion matrices. Each
 * polynomial is built from three real roots and a conjugate pair, so the answers are known. */
#include <complex.h>
#include <math.h>

#include "job.h"

enum { DEGREE = 5, CHUNK = 1 << 15 };

/* Multiplies out the roots. `lower` gets every coefficient but the leading 1, from the constant up. */
static void make_polynomial(unsigned short random[3], double complex roots[DEGREE], double lower[DEGREE]) {
    for (int i = 0; i < 3; i++)
        roots[i] = 1.5 * i - 2 + erand48(random);
    roots[3] = 2 * erand48(random) - 1;
    roots[3] += (0.5 + erand48(random)) * I;
    roots[4] = conj(roots[3]);

    double complex product[DEGREE + 1] = {1};
    for (int i = 0; i < DEGREE; i++)
        for (int power = i + 1; power >= 0; power--)
            product[power] = (power ? product[power - 1] : 0) - roots[i] * product[power];
    for (int power = 0; power < DEGREE; power++)
        lower[power] = creal(product[power]);
}

/* A companion matrix has ones below the diagonal, and minus the coefficients in its last column. */
static tn_tensor *find_roots(tn_tensor *coefficients) {
    tn_tensor *shift = HOST(TN_F64, DEGREE, DEGREE);
    for (int i = 0; i < DEGREE * DEGREE; i++)
        ((double *)shift->data)[i] = i / DEGREE == i % DEGREE + 1;
    return RUN("eigvals", {RUN("sub", {to_device(shift),
                                       RUN("pad", {coefficients}, {PADS(0, 0, DEGREE - 1, 0, 0, 0)})})});
}

static double worst_error(int64_t count, unsigned short random[3]) {
    tn_tensor *known = HOST(TN_C128, count, DEGREE);
    tn_tensor *coefficients = HOST(TN_F64, count, DEGREE, 1);
    double complex *roots = known->data;
    for (int64_t i = 0; i < count; i++)
        make_polynomial(random, roots + i * DEGREE, (double *)coefficients->data + i * DEGREE);
    const double complex *found = to_host(find_roots(to_device(coefficients)))->data;

    double worst = 0;
    for (int64_t i = 0; i < count * DEGREE; i++) {
        double nearest = INFINITY;
        for (int k = 0; k < DEGREE; k++)
            nearest = fmin(nearest, cabs(found[i - i % DEGREE + k] - roots[i]));
        worst = fmax(worst, nearest);
    }
    job_release();
    return worst;
}

int main(int argc, char **argv) {
    if (argc > 3 || (argc > 1 && argv[1][0] == '-'))
        job_fail("Usage: roots [BACKEND,... [COUNT]]");
    int64_t count = argc > 2 ? count_argument(argv[2], INT64_MAX / 2) : 1000000;
    job_start(argv[1]);

    unsigned short random[3] = {1, 2, 3};
    double worst = 0;
    for (int64_t done = 0; done < count; done += CHUNK)
        worst = fmax(worst, worst_error(count - done < CHUNK ? count - done : CHUNK, random));
    printf("%lld polynomials; the worst root is off by %.1e\n", (long long)count, worst);
    job_end();
    return !(worst < 1e-10);
}
