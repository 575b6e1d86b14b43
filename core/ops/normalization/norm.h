/* What layer_normalization and rms_normalization share. */
#ifndef CORE_OPS_NORMALIZATION_NORM_H
#define CORE_OPS_NORMALIZATION_NORM_H

#include "ops/resolve.h"

#define NORM_INPUTS                                                                                          \
    TN_FIELD(.name = "x", .flags = TN_FIELD_IN_PLACE, .summary = "rank 1 or more"),                          \
        TN_FIELD(.name = "scale", .summary = "of x's dtype; it broadcasts to x")

extern const tn_field *const norm_attrs[];

/* Resolves the attributes, the scale and y. `stash` gets the dtype that stash_type names. */
tn_status resolve_norm(tn_resolution *call, tn_dtype *stash);

#endif
