/* No fixed tolerance suits eigenvalues, so each matrix A gets three checks whose bounds follow from A. With
 * unit = 10 n eps and Frobenius norms:
 *
 *     traces:     |sum(lambda^k) - tr A^k| <= unit |A|^k, for k = 1 and 2
 *     residuals:  sigma_min(B - lambda I) <= unit |B|, where B is A after balancing
 *     matching:   a one-to-one match with the reference, within unit |A| times each condition number */

#include "eigvals_tolerance.h"

#include <inttypes.h>
#include <stdio.h>

#include "spectrum.h"

typedef struct matrix_check {
    const case_result *result;
    int64_t n, matrix; /* The order, and the index of this matrix in the batch. */
    wide_matrix a;
    long double unit, floor; /* 10 n eps, and what rounding a result into the subnormals can add. */
    wide_complex *actual, *expected;
    long double *radii; /* For each expected value, how far away its match may be. */
    int64_t *partner;   /* For each actual value, the expected value that it matches, or -1. */
    bool *visited;
} matrix_check;

static bool reject_value(const matrix_check *check, int64_t i, const char *expected, long double bound,
                         const char *why, long double measured) {
    char message[256];
    snprintf(message, sizeof message, "matrix %" PRId64 ", eigenvalue %.9Lg%+.9Lgi: %s is %.3Lg",
             check->matrix, creall(check->actual[i]), cimagl(check->actual[i]), why, measured);
    return reject_part(check->result, 0, 2 * (check->matrix * check->n + i), expected, (double)bound,
                       message);
}

/* The values must be finite. For a real matrix, complex values must come in conjugate pairs. */
static bool check_finite_pairs(const matrix_check *check) {
    for (int64_t i = 0; i < check->n; i++)
        if (!isfinite(creall(check->actual[i])) || !isfinite(cimagl(check->actual[i])))
            return reject_value(check, i, "a finite value", 0, "the input is finite, but the size",
                                cabsl(check->actual[i]));

    for (int64_t i = 0; !tn_dtype_is_complex(check->result->test->dtype) && i < check->n; i++) {
        if (cimagl(check->actual[i]) == 0)
            continue;
        if (cimagl(check->actual[i]) < 0 || i + 1 == check->n ||
            check->actual[i + 1] != conjl(check->actual[i]))
            return reject_value(check, i, "adjacent conjugates, positive first", 0,
                                "it has no exact conjugate after it; its imaginary part",
                                cimagl(check->actual[i]));
        i++;
    }
    return true;
}

/* The first two power sums, which catch an eigenvalue that is given twice. */
static bool check_traces(const matrix_check *check) {
    long double norm = frobenius_norm(check->a);
    wide_complex first = 0, second = 0;
    for (int64_t i = 0; i < check->n; i++) {
        first += check->actual[i] - check->a.entries[i * check->n + i];
        second += check->actual[i] * check->actual[i];
        for (int64_t k = 0; k < check->n; k++)
            second -= check->a.entries[i * check->n + k] * check->a.entries[k * check->n + i];
    }

    long double bound = check->unit * norm + (long double)check->n * check->floor;
    note_error(check->result, (double)(cabsl(first) / bound), 1);
    note_error(check->result, (double)(cabsl(second) / (bound * norm)), 1);
    if (cabsl(first) > bound)
        return reject_value(check, 0, "a sum equal to the trace", bound, "the sum of all minus the trace",
                            cabsl(first));
    if (cabsl(second) > bound * norm)
        return reject_value(check, 0, "squares that sum to tr A^2", bound * norm,
                            "the sum of all squares minus tr A^2", cabsl(second));
    return true;
}

/* Each value must be an exact eigenvalue of a nearby matrix. */
static bool check_residuals(const matrix_check *check) {
    balance(check->a);
    long double bound = check->unit * frobenius_norm(check->a) + check->floor;
    reduce_to_hessenberg(check->a);

    for (int64_t i = 0; i < check->n; i++) {
        long double residual = nearness_of(check->a, check->actual[i], bound).smallest_singular_value;
        if (!(residual <= bound))
            return reject_value(check, i, "an eigenvalue of a nearby matrix", bound,
                                "sigma_min(B - lambda I)", residual);
    }
    return true;
}

/* One augmenting path of a bipartite matching: finds an actual value for expected value i, and rematches
 * others if it must. */
static bool augment(const matrix_check *check, int64_t i) {
    for (int64_t k = 0; k < check->n; k++) {
        if (check->visited[k] || !(cabsl(check->actual[k] - check->expected[i]) <= check->radii[i]))
            continue;
        check->visited[k] = true;
        if (check->partner[k] < 0 || augment(check, check->partner[k])) {
            check->partner[k] = i;
            return true;
        }
    }
    return false;
}

/* The first expected value that finds no partner within its radius, or -1. */
static int64_t unmatched(const matrix_check *check) {
    memset(check->partner, -1, (size_t)check->n * sizeof *check->partner);
    for (int64_t i = 0; i < check->n; i++) {
        memset(check->visited, 0, (size_t)check->n);
        if (!augment(check, i))
            return i;
    }
    return -1;
}

static bool reject_unmatched(const matrix_check *check, int64_t i, const char *why) {
    int64_t k = 0;
    while (check->partner[k] >= 0)
        k++;

    char expected[96];
    snprintf(expected, sizeof expected, "%.17Lg%+.17Lgi", creall(check->expected[i]),
             cimagl(check->expected[i]));
    return reject_value(check, k, expected, check->radii[i], why,
                        cabsl(check->actual[k] - check->expected[i]));
}

static bool is_repeated(const matrix_check *check, int64_t i, long double radius) {
    for (int64_t k = 0; k < check->n; k++)
        if (k != i && cabsl(check->expected[k] - check->expected[i]) <= radius)
            return true;
    return false;
}

/* The condition number of expected value i. For a repeated value, inverse iteration may find the eigenvectors
 * of its best conditioned copy. But at a distance r from the value, the smallest singular value is r divided
 * by the condition number of the worst copy. */
static long double condition_of(const matrix_check *check, int64_t i, long double radius) {
    long double condition = nearness_of(check->a, check->expected[i], 0).condition;
    if (!is_repeated(check, i, radius))
        return condition;
    return fmaxl(condition,
                 radius / nearness_of(check->a, check->expected[i] + I * radius, 0).smallest_singular_value);
}

/* A condition number is at least 1, so most matrices match before any is computed. */
static bool check_matching(const matrix_check *check) {
    wide_load(check->a, check->result->inputs[0], check->matrix);
    long double radius = check->unit * frobenius_norm(check->a) + check->floor;
    for (int64_t i = 0; i < check->n; i++)
        check->radii[i] = radius;
    if (unmatched(check) < 0)
        return true;

    reduce_to_hessenberg(check->a);
    for (int64_t i = 0; i < check->n; i++)
        check->radii[i] *= condition_of(check, i, radius);

    int64_t left = unmatched(check);
    return left < 0 ||
           reject_unmatched(check, left,
                            "no one-to-one match with the reference; the distance to the value left over");
}

static wide_complex root_of_unity(int64_t power, int64_t order) {
    return cexpl(2 * M_PIl * I * (long double)power / (long double)order);
}

/* Eigenvalue i of a family's matrix at scale 1. Those of NEARLY_DOUBLE depend on the matrix's entry e. */
static wide_complex known_value(const matrix_check *check, matrix_family kind, int64_t i, long double scale) {
    long double sign = i % 2 ? -1 : 1;
    switch (kind) {
    case CYCLIC:
        return root_of_unity(i, check->n);
    case BLOCKS:
        return block_scale(i, epsilon_of(check->result->test->dtype)) *
               root_of_unity(i, i < check->n / 3 * 3 ? 3 : 1);
    case NEARLY_SPLIT_SKEW:
        return sign * I * (i < 2 ? 0.49328639818703257L : 0.0082263841908860111L);
    case NEARLY_DOUBLE: {
        long double e = creall(check->a.entries[6]) / scale;
        return (i < 2 ? 1 : -1) * sqrtl(1 - e * e / 4) + sign * I * e / 2;
    }
    default:
        return -1;
    }
}

/* Compares with the known eigenvalues, for the families that have them. */
static bool check_table(const matrix_check *check, matrix_family kind, long double scale) {
    wide_load(check->a, check->result->inputs[0], check->matrix);

    /* A fourfold defective eigenvalue moves by the fourth root of a perturbation. */
    long double radius = kind == FOURFOLD ? 4 * powl(epsilon_of(check->result->test->dtype), 0.25L) * scale
                                          : check->unit * frobenius_norm(check->a);

    for (int64_t i = 0; i < check->n; i++) {
        check->radii[i] = radius + (flushes(&check->result->declared) ? check->floor : 0);
        check->expected[i] = scale * known_value(check, kind, i, scale);
    }

    int64_t left = unmatched(check);
    return left < 0 ||
           reject_unmatched(
               check, left,
               "no one-to-one match with the published values; the distance to the value left over");
}

static bool compare_matrix(matrix_check *check) {
    const case_result *result = check->result;
    wide_load(check->a, result->inputs[0], check->matrix);
    for (int64_t i = 0; i < check->n; i++) {
        check->actual[i] = wide_element(result->actual[0], check->matrix * check->n + i);
        check->expected[i] = wide_element(result->expected[0], check->matrix * check->n + i);
    }

    /* A matrix that is not finite must give NaNs. */
    if (!isfinite(frobenius_norm(check->a))) {
        for (int64_t i = 0; i < check->n; i++)
            if (!isnan(creall(check->actual[i])) && !isnan(cimagl(check->actual[i])))
                return reject_value(check, i, "NaN", 0, "the input is not finite, but the size",
                                    cabsl(check->actual[i]));
        return true;
    }

    /* An eigenvalue that the dtype cannot hold becomes infinite, and then no check means anything. */
    for (int64_t i = 0; i < check->n; i++)
        if (isinf(tn_round_float((double)(cabsl(check->expected[i]) * (1 + check->unit)),
                                 tn_dtype_real(result->test->dtype))))
            return true;

    matrix_family kind = (matrix_family)result->test->kind;
    bool published =
        kind == CYCLIC || kind == BLOCKS || (kind >= NEARLY_SPLIT_SKEW && kind <= FOURFOLD && check->n == 4);
    published &=
        result->test->inputs[0].layout < BROADCAST; /* A layout that repeats elements changes the matrix. */
    return check_finite_pairs(check) && check_traces(check) && check_residuals(check) &&
           check_matching(check) && (!published || check_table(check, kind, result->test->inputs[0].high));
}

/* Runs the batch twice more, the second time with every odd matrix changed. The results of the even matrices
 * must stay the same. */
static bool check_independence(const case_result *result, int64_t n) {
    tn_tensor *changed = dense_copy(result->inputs[0]);
    int64_t per_matrix = n * n << tn_dtype_is_complex(changed->dtype);
    for (int64_t part = 0; part < part_count(changed); part++)
        if (part / per_matrix % 2)
            set_part(changed, part, (double)(part * part % 17) * 1e20);

    tn_tensor *before = call_like_case(result, &result->subject, result->schema, result->inputs);
    tn_tensor *after = before ? call_like_case(result, &result->subject, result->schema,
                                               (tn_tensor *[TN_MAX_INPUT_FIELDS]){changed})
                              : NULL;

    bool passed = after;
    for (int64_t part = 0; passed && part < part_count(after); part++) {
        double a = get_part(before, part), b = get_part(after, part);
        if (part / (2 * n) % 2 == 0 && a != b && !(isnan(a) && isnan(b)))
            passed = reject(result,
                            "the eigenvalues of matrix %" PRId64 " change with the values of its neighbours",
                            part / (2 * n));
    }

    release(changed);
    release(before);
    release(after);
    return passed;
}

bool compare_eigvals(const case_result *result) {
    const tn_tensor *x = result->inputs[0];
    int64_t n = x->shape[x->rank - 1];
    matrix_check check = {.result = result,
                          .n = n,
                          .a = wide_make(n),
                          .unit = 10 * (long double)n * epsilon_of(x->dtype),
                          .floor = underflow_of(&result->declared, x->dtype) *
                                   (flushes(&result->declared) ? 10.0L * (long double)n : 1),
                          .actual = allocate(2 * (size_t)n * sizeof(wide_complex)),
                          .radii = allocate((size_t)n * sizeof(long double)),
                          .partner = allocate((size_t)n * sizeof(int64_t)),
                          .visited = allocate((size_t)n)};
    check.expected = check.actual + n;

    bool passed = true;
    for (; passed && check.matrix * n < tn_tensor_count(result->actual[0]); check.matrix++)
        passed = compare_matrix(&check);

    release(check.a.entries);
    release(check.actual);
    release(check.radii);
    release(check.partner);
    release(check.visited);
    return passed && (strcmp(result->test->label, "independence") != 0 || check_independence(result, n));
}
