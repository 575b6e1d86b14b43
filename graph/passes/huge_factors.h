/* Models make a mask as (1 - keep) * -FLT_MAX. Hardware that rounds a product's factors to fewer bits makes
 * that constant infinite, and 0 * infinity is NaN. So for such a backend the constant is halved:
 *
 *     x * c  ->  h + h, where h = x * (c / 2)
 *
 * In IEEE arithmetic the two have the same bits. */
#ifndef GRAPH_PASSES_HUGE_FACTORS_H
#define GRAPH_PASSES_HUGE_FACTORS_H

#include "graph/ir/node.h"

/* The nodes must have their use counts. */
void halve_huge_factors(trace *tracer);

#endif
