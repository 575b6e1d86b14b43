/* What the comparisons share. */
#ifndef CORE_OPS_LOGIC_COMPARISON_H
#define CORE_OPS_LOGIC_COMPARISON_H

#include "ops/elementwise/binary.h"

extern const tn_field *const comparison_outputs[];

tn_status resolve_comparison(tn_resolution *call);

#endif
