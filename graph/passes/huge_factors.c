#include "huge_factors.h"

#include "ranking.h"
#include "rewrite.h"

/* A factor up to this power of 2 stays finite, however few bits it is rounded to. */
#define MAX_SAFE_FACTOR 0x1p127

static bool match_huge_multiple(const node *x, node **unscaled, double *factor) {
    return is_call(x, "mul") && x->dtype == TN_F32 && match_scalar_multiple(x, unscaled, factor) &&
           isfinite(*factor) && fabs(*factor) > MAX_SAFE_FACTOR;
}

void halve_huge_factors(trace *tracer) {
    for (node *root = tracer->first; root; root = root->next) {
        node *unscaled;
        double factor;
        if (is_dead(root) || !match_huge_multiple(root, &unscaled, &factor) || !rounds_factors(tracer, root))
            continue;

        tracer->insert_before = root;
        tracer->origin = root->origin;
        node *half = with_scalar(tracer, "mul", unscaled, factor / 2);
        force_replace(root, binary(tracer, "add", half, half));
    }
}
