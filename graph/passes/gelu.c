/* fuse_gelu:
 *
 *     x * (1 + erf(x / sqrt(2))) / 2                           ->  gelu(x)
 *     x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2  ->  gelu(x, approximate=tanh)
 *
 * The half may scale x, the gate (1 + curve), or their product. The argument of the curve is expanded as a
 * polynomial in x, so its factors may be grouped in any way. */
#include <math.h>

#include "rewrite.h"

enum { COEFFICIENTS = 4 };

/* The deepest expression that is expanded. */
enum { MAX_DEPTH = 6 };

typedef struct cubic {
    double coefficients[COEFFICIENTS]; /* Of x^0 to x^3. */
} cubic;

/* False if the product's degree is above 3. `product` may be a or b. */
static bool multiply(const cubic *a, const cubic *b, cubic *product) {
    cubic sum = {0};
    for (int i = 0; i < COEFFICIENTS; i++)
        for (int j = 0; j < COEFFICIENTS; j++) {
            double coefficient = a->coefficients[i] * b->coefficients[j];
            if (i + j < COEFFICIENTS)
                sum.coefficients[i + j] += coefficient;
            else if (coefficient != 0)
                return false;
        }
    *product = sum;
    return true;
}

/* Expands y as a polynomial in x. False if y is anything else, or has a degree above 3. */
static bool match_cubic(const node *y, const node *x, int depth, cubic *poly) {
    *poly = (cubic){0};
    if (y == x) {
        poly->coefficients[1] = 1;
        return true;
    }
    if (is_folded_scalar(y)) {
        poly->coefficients[0] = scalar_value(y);
        return true;
    }

    cubic a, b;
    if (depth == MAX_DEPTH || y->kind != CALL || y->operand_count != 2 || !y->operands[1] ||
        !match_cubic(y->operands[0], x, depth + 1, &a) || !match_cubic(y->operands[1], x, depth + 1, &b))
        return false;

    if (is_call(y, "mul"))
        return multiply(&a, &b, poly);
    if (is_call(y, "div") && is_folded_scalar(y->operands[1]))
        return multiply(&a, &(cubic){{1 / b.coefficients[0]}}, poly);
    if (is_call(y, "pow") && is_scalar_equal(y->operands[1], 2))
        return multiply(&a, &a, poly);
    if (is_call(y, "pow") && is_scalar_equal(y->operands[1], 3))
        return multiply(&a, &a, poly) && multiply(poly, &a, poly);

    for (int i = 0; i < COEFFICIENTS; i++)
        poly->coefficients[i] = a.coefficients[i] + b.coefficients[i];
    return is_call(y, "add");
}

static bool has_argument(const node *curve, const node *x, cubic expected) {
    cubic poly;
    if (!match_cubic(curve->operands[0], x, 0, &poly))
        return false;
    for (int i = 0; i < COEFFICIENTS; i++)
        if (!(fabs(poly.coefficients[i] - expected.coefficients[i]) <=
              constant_tolerance(curve) * expected.coefficients[i]))
            return false;
    return true;
}

/* gelu's attribute `approximate`, or NULL if the curve is neither form's. */
static const char *approximation_of(const node *curve, const node *x) {
    const double slope = M_2_SQRTPI * M_SQRT1_2; /* sqrt(2 / pi) */
    if (is_call(curve, "erf") && has_argument(curve, x, (cubic){{0, M_SQRT1_2}}))
        return "none";
    if (is_call(curve, "tanh") && has_argument(curve, x, (cubic){{0, slope, 0, 0.044715 * slope}}))
        return "tanh";
    return NULL;
}

/* Matches whole * 0.5, sets `has_half`, and returns `whole`. Returns y if there is no match, or if the
 * pattern already has its half. */
static node *without_half(node *y, bool *has_half) {
    node *whole;
    double factor;
    if (*has_half || !match_scalar_multiple(y, &whole, &factor) || factor != 0.5)
        return y;
    *has_half = true;
    return whole;
}

/* x * gate, where `has_half` says whether the product was halved. */
static bool fuse_factors(trace *tracer, node *root, node *x, node *gate, bool has_half) {
    node *curve = match_with_scalar(without_half(gate, &has_half), "add", 1);
    x = without_half(x, &has_half);
    const char *approximation = approximation_of(curve, x);
    if (!has_half || !approximation || !same_shape(&x->shape, &root->shape))
        return false;

    tracer->origin = curve->origin;
    node *fused = call(tracer, OP_WITH("gelu", {"approximate", tn_string(approximation)}), NODES(x));
    return try_replace(tracer, root, fused, curve);
}

bool fuse_gelu(trace *tracer, node *root) {
    bool has_half = false;
    const node *product = without_half(root, &has_half);
    if (!is_call(product, "mul"))
        return false;

    node *a = product->operands[0];
    node *b = product->operands[1];
    return fuse_factors(tracer, root, a, b, has_half) || fuse_factors(tracer, root, b, a, has_half);
}
