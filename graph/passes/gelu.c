/* x (1 + erf(x / sqrt 2)) / 2 and its form with tanh, however the factors are grouped. */
#include <math.h>

#include "rules.h"

enum { COEFFICIENTS = 4, DEEPEST = 6 };

typedef struct cubic {
    double of_power[COEFFICIENTS];
} cubic;

static bool multiply(const cubic *a, const cubic *b, cubic *product) {
    cubic sum = {0};
    for (int i = 0; i < COEFFICIENTS; i++)
        for (int j = 0; j < COEFFICIENTS; j++) {
            double coefficient = a->of_power[i] * b->of_power[j];
            if (i + j < COEFFICIENTS)
                sum.of_power[i + j] += coefficient;
            else if (coefficient != 0)
                return false;
        }
    *product = sum;
    return true;
}

static bool is_cubic_in(trace *tracer, const term *tested, const term *x, int depth, cubic *found) {
    *found = (cubic){0};
    if (tested == x) {
        found->of_power[1] = 1;
        return true;
    }
    if (is_known_scalar(tested)) {
        found->of_power[0] = real_in(tracer, tested);
        return true;
    }
    cubic a, b;
    if (depth == DEEPEST || tested->kind != CALL || tested->operand_count != 2 || !tested->operands[1] ||
        !is_cubic_in(tracer, tested->operands[0], x, depth + 1, &a) ||
        !is_cubic_in(tracer, tested->operands[1], x, depth + 1, &b))
        return false;
    if (is_call(tested, "mul"))
        return multiply(&a, &b, found);
    if (is_call(tested, "div") && is_known_scalar(tested->operands[1]))
        return multiply(&a, &(cubic){{1 / b.of_power[0]}}, found);
    if (is_call(tested, "pow") && is_number(tracer, tested->operands[1], 2))
        return multiply(&a, &a, found);
    if (is_call(tested, "pow") && is_number(tracer, tested->operands[1], 3))
        return multiply(&a, &a, found) && multiply(found, &a, found);
    for (int i = 0; i < COEFFICIENTS; i++)
        found->of_power[i] = a.of_power[i] + b.of_power[i];
    return is_call(tested, "add");
}

static bool has_argument(trace *tracer, const term *curve, const term *x, cubic expected) {
    cubic found;
    if (!is_cubic_in(tracer, curve->operands[0], x, 0, &found))
        return false;
    for (int i = 0; i < COEFFICIENTS; i++)
        if (!(fabs(found.of_power[i] - expected.of_power[i]) <=
              constant_tolerance(curve) * expected.of_power[i]))
            return false;
    return true;
}

/* gelu's attribute `approximate`, or NULL if the curve is neither form's. */
static const char *form_of(trace *tracer, const term *curve, const term *x) {
    const double slope = M_2_SQRTPI * M_SQRT1_2;
    if (is_call(curve, "erf") && has_argument(tracer, curve, x, (cubic){{0, M_SQRT1_2}}))
        return "none";
    if (is_call(curve, "tanh") && has_argument(tracer, curve, x, (cubic){{0, slope, 0, 0.044715 * slope}}))
        return "tanh";
    return NULL;
}

/* Takes the half off a term, unless that has been done to another. */
static term *without_half(trace *tracer, term *tested, bool *has_half) {
    term *whole;
    double factor;
    if (*has_half || !is_scaled(tracer, tested, &whole, &factor) || factor != 0.5)
        return tested;
    *has_half = true;
    return whole;
}

static bool fuse_factors(trace *tracer, term *root, term *x, term *gate, bool has_half) {
    term *curve = beside_number(tracer, without_half(tracer, gate, &has_half), "add", 1);
    x = without_half(tracer, x, &has_half);
    const char *form = form_of(tracer, curve, x);
    if (!has_half || !form || !same_shape(&x->shape, &root->shape))
        return false;
    tracer->origin = curve->origin;
    return replace_with(tracer, root, call(tracer, WITH("gelu", {"approximate", tn_string(form)}), TERMS(x)),
                        curve);
}

bool fuse_gelu(trace *tracer, term *root) {
    bool has_half = false;
    const term *product = without_half(tracer, root, &has_half);
    if (!is_call(product, "mul"))
        return false;
    term *a = product->operands[0], *b = product->operands[1];
    return fuse_factors(tracer, root, a, b, has_half) || fuse_factors(tracer, root, b, a, has_half);
}
