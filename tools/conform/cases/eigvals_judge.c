/* No fixed tolerance can judge eigenvalues, so each matrix gets three checks whose bounds follow from it. */
#include <stdlib.h>

#include "eigvals.h"
#include "spectrum.h"

typedef struct hearing {
    const trial *on;
    int64_t n, matrix;
    wide_matrix a;
    long double unit, floor; /* 10 n eps, and what rounding a result into the subnormals can add. */
    wide *actual, *expected;
    long double *radii;
    int64_t *partner;
    bool *visited;
} hearing;

static bool reject_value(const hearing *in, int64_t i, const char *expected, long double bound,
                         const char *why, long double measured) {
    char message[256];
    snprintf(message, sizeof message, "matrix %" PRId64 ", eigenvalue %.9Lg%+.9Lgi: %s is %.3Lg", in->matrix,
             creall(in->actual[i]), cimagl(in->actual[i]), why, measured);
    return reject_part(in->on, 0, 2 * (in->matrix * in->n + i), expected, (double)bound, message);
}

static bool check_form(const hearing *in) {
    for (int64_t i = 0; i < in->n; i++)
        if (!isfinite(creall(in->actual[i])) || !isfinite(cimagl(in->actual[i])))
            return reject_value(in, i, "a finite value", 0, "the input is finite, but the size",
                                cabsl(in->actual[i]));
    for (int64_t i = 0; !tn_dtype_is_complex(in->on->of->dtype) && i < in->n; i++) {
        if (cimagl(in->actual[i]) == 0)
            continue;
        if (cimagl(in->actual[i]) < 0 || i + 1 == in->n || in->actual[i + 1] != conjl(in->actual[i]))
            return reject_value(in, i, "adjacent conjugates, positive first", 0,
                                "it has no exact conjugate after it; its imaginary part",
                                cimagl(in->actual[i]));
        i++;
    }
    return true;
}

/* The first two power sums, which catch a value that is given twice. */
static bool check_traces(const hearing *in) {
    long double norm = frobenius_norm(in->a);
    wide first = 0, second = 0;
    for (int64_t i = 0; i < in->n; i++) {
        first += in->actual[i] - in->a.entries[i * in->n + i];
        second += in->actual[i] * in->actual[i];
        for (int64_t k = 0; k < in->n; k++)
            second -= in->a.entries[i * in->n + k] * in->a.entries[k * in->n + i];
    }
    long double bound = in->unit * norm + (long double)in->n * in->floor;
    if (cabsl(first) > bound)
        return reject_value(in, 0, "a sum equal to the trace", bound, "the sum of all minus the trace",
                            cabsl(first));
    if (cabsl(second) > bound * norm)
        return reject_value(in, 0, "squares that sum to tr A^2", bound * norm,
                            "the sum of all squares minus tr A^2", cabsl(second));
    return true;
}

static bool check_residuals(const hearing *in) {
    balance(in->a);
    long double bound = in->unit * frobenius_norm(in->a) + in->floor;
    reduce_to_hessenberg(in->a);
    for (int64_t i = 0; i < in->n; i++) {
        long double residual = nearness_of(in->a, in->actual[i], bound).smallest_singular_value;
        if (!(residual <= bound))
            return reject_value(in, i, "an eigenvalue of a nearby matrix", bound, "sigma_min(B - lambda I)",
                                residual);
    }
    return true;
}

/* Finds an actual value for expected value i, moving others along if it must. */
static bool augment(const hearing *in, int64_t i) {
    for (int64_t k = 0; k < in->n; k++) {
        if (in->visited[k] || !(cabsl(in->actual[k] - in->expected[i]) <= in->radii[i]))
            continue;
        in->visited[k] = true;
        if (in->partner[k] < 0 || augment(in, in->partner[k])) {
            in->partner[k] = i;
            return true;
        }
    }
    return false;
}

/* The first expected value that finds no partner within its radius, or -1. */
static int64_t unmatched(const hearing *in) {
    memset(in->partner, -1, (size_t)in->n * sizeof *in->partner);
    for (int64_t i = 0; i < in->n; i++) {
        memset(in->visited, 0, (size_t)in->n);
        if (!augment(in, i))
            return i;
    }
    return -1;
}

static bool reject_unmatched(const hearing *in, int64_t i, const char *why) {
    int64_t k = 0;
    while (in->partner[k] >= 0)
        k++;
    char expected[96];
    snprintf(expected, sizeof expected, "%.17Lg%+.17Lgi", creall(in->expected[i]), cimagl(in->expected[i]));
    return reject_value(in, k, expected, in->radii[i], why, cabsl(in->actual[k] - in->expected[i]));
}

static bool is_repeated(const hearing *in, int64_t i, long double radius) {
    for (int64_t k = 0; k < in->n; k++)
        if (k != i && cabsl(in->expected[k] - in->expected[i]) <= radius)
            return true;
    return false;
}

/* The eigenvectors of a repeated value may be those of its best conditioned copy. A step away from it, the
 * smallest singular value is the step over the condition of the worst. */
static long double condition_of(const hearing *in, int64_t i, long double radius) {
    long double condition = nearness_of(in->a, in->expected[i], 0).condition;
    if (!is_repeated(in, i, radius))
        return condition;
    return fmaxl(condition,
                 radius / nearness_of(in->a, in->expected[i] + I * radius, 0).smallest_singular_value);
}

/* A condition number is at least 1, so most matrices match before any is computed. */
static bool check_matching(const hearing *in) {
    wide_load(in->a, in->on->inputs[0], in->matrix);
    long double radius = in->unit * frobenius_norm(in->a) + in->floor;
    for (int64_t i = 0; i < in->n; i++)
        in->radii[i] = radius;
    if (unmatched(in) < 0)
        return true;
    reduce_to_hessenberg(in->a);
    for (int64_t i = 0; i < in->n; i++)
        in->radii[i] *= condition_of(in, i, radius);
    int64_t left = unmatched(in);
    return left < 0 ||
           reject_unmatched(in, left,
                            "no one-to-one match with the reference; the distance to the value left over");
}

static wide root_of_unity(int64_t power, int64_t order) {
    return cexpl(2 * M_PIl * I * (long double)power / (long double)order);
}

/* Eigenvalue i of a family's matrix at scale 1. Those of NEARLY_DOUBLE come from its entry e. */
static wide known_value(const hearing *in, family of, int64_t i, long double scale) {
    long double sign = i % 2 ? -1 : 1;
    switch (of) {
    case CYCLIC:
        return root_of_unity(i, in->n);
    case BLOCKS:
        return block_scale(i, epsilon_of(in->on->of->dtype)) * root_of_unity(i, i < in->n / 3 * 3 ? 3 : 1);
    case NEARLY_SPLIT_SKEW:
        return sign * I * (i < 2 ? 0.49328639818703257L : 0.0082263841908860111L);
    case NEARLY_DOUBLE: {
        long double e = creall(in->a.entries[6]) / scale;
        return (i < 2 ? 1 : -1) * sqrtl(1 - e * e / 4) + sign * I * e / 2;
    }
    default:
        return -1;
    }
}

/* For the matrices whose eigenvalues are published. */
static bool check_table(const hearing *in, family of, long double scale) {
    wide_load(in->a, in->on->inputs[0], in->matrix);
    long double radius = of == FOURFOLD ? 4 * powl(epsilon_of(in->on->of->dtype), 0.25L) * scale
                                        : in->unit * frobenius_norm(in->a);
    for (int64_t i = 0; i < in->n; i++) {
        in->radii[i] = radius;
        in->expected[i] = scale * known_value(in, of, i, scale);
    }
    int64_t left = unmatched(in);
    return left < 0 ||
           reject_unmatched(
               in, left,
               "no one-to-one match with the published values; the distance to the value left over");
}

static bool judge_matrix(hearing *in) {
    const trial *on = in->on;
    wide_load(in->a, on->inputs[0], in->matrix);
    for (int64_t i = 0; i < in->n; i++) {
        in->actual[i] = wide_element(on->actual[0], in->matrix * in->n + i);
        in->expected[i] = wide_element(on->expected[0], in->matrix * in->n + i);
    }
    if (!isfinite(frobenius_norm(in->a))) {
        for (int64_t i = 0; i < in->n; i++)
            if (!isnan(creall(in->actual[i])) && !isnan(cimagl(in->actual[i])))
                return reject_value(in, i, "NaN", 0, "the input is not finite, but the size",
                                    cabsl(in->actual[i]));
        return true;
    }
    family of = (family)on->of->kind;
    bool published =
        of == CYCLIC || of == BLOCKS || (of >= NEARLY_SPLIT_SKEW && of <= FOURFOLD && in->n == 4);
    published &= on->of->inputs[0].layout < BROADCAST;
    return check_form(in) && check_traces(in) && check_residuals(in) && check_matching(in) &&
           (!published || check_table(in, of, on->of->inputs[0].high));
}

/* The batch runs twice more, with every other matrix changed. The rest must keep their bits. */
static bool check_independence(const trial *on, int64_t n) {
    tn_tensor *changed = dense_copy(on->inputs[0]);
    int64_t per_matrix = n * n << tn_dtype_is_complex(changed->dtype);
    for (int64_t part = 0; part < part_count(changed); part++)
        if (part / per_matrix % 2)
            set_part(changed, part, (double)(part * part % 17) * 1e20);
    tn_tensor *before = call_like_case(on, &on->subject, "eigvals", on->inputs);
    tn_tensor *after =
        before ? call_like_case(on, &on->subject, "eigvals", (tn_tensor *[CASE_INPUTS]){changed}) : NULL;
    bool passed = after;
    for (int64_t part = 0; passed && part < part_count(after); part++) {
        double a = get_part(before, part), b = get_part(after, part);
        if (part / (2 * n) % 2 == 0 && a != b && !(isnan(a) && isnan(b)))
            passed =
                reject(on, "the eigenvalues of matrix %" PRId64 " change with the values of its neighbours",
                       part / (2 * n));
    }
    free(changed);
    free(before);
    free(after);
    return passed;
}

bool judge_eigvals(const trial *on) {
    const tn_tensor *x = on->inputs[0];
    int64_t n = x->shape[x->rank - 1];
    if (on->actual[1] && !judge_exact(on, 1, false))
        return false;
    hearing in = {.on = on,
                  .n = n,
                  .a = wide_make(n),
                  .unit = 10 * (long double)n * epsilon_of(x->dtype),
                  .floor = tiniest_of(x->dtype),
                  .actual = allocate(2 * (size_t)n * sizeof(wide)),
                  .radii = allocate((size_t)n * sizeof(long double)),
                  .partner = allocate((size_t)n * sizeof(int64_t)),
                  .visited = allocate((size_t)n)};
    in.expected = in.actual + n;
    bool passed = true;
    for (; passed && in.matrix * n < tn_tensor_count(on->actual[0]); in.matrix++)
        passed = judge_matrix(&in);
    free(in.a.entries);
    free(in.actual);
    free(in.radii);
    free(in.partner);
    free(in.visited);
    return passed && (strcmp(on->of->label, "independence") != 0 || check_independence(on, n));
}
